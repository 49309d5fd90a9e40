#include "ptxres/host/unwind.h"

#include <algorithm>
#include <array>

namespace ptxres::host {
namespace {

constexpr std::uint8_t omitted = 0xFF;

/// Reads the fields of DWARF's tables in turn.
class Fields {
public:
  Fields(ByteView bytes, Address start) : bytes_(bytes), start_(start) {}

  [[nodiscard]] Address address() const { return start_ + at_; }
  [[nodiscard]] bool is_done() const { return at_ >= bytes_.size(); }

  template <typename Integer> Integer fixed() {
    at_ += sizeof(Integer);
    return static_cast<Integer>(bytes_.read<std::make_unsigned_t<Integer>>(at_ - sizeof(Integer)));
  }

  std::uint8_t byte() { return fixed<std::uint8_t>(); }

  /// Seven bits to a byte. A signed one can be skipped in the same way.
  std::uint64_t varying() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const std::uint8_t next = byte();
      value |= std::uint64_t{next & 0x7FU} << shift;
      if (next < 0x80) {
        return value;
      }
    }
    throw Error("a number in the unwind table has no end");
  }

  std::string_view text() {
    const std::string_view found = bytes_.string(at_, 16);
    at_ += found.size() + 1;
    return found;
  }

  /// The low half of `encoding` gives the format, and the high half what it is relative to.
  Address encoded(std::uint8_t encoding) {
    const Address place = address();
    const std::uint64_t value = plain(encoding);
    if ((encoding & 0x60U) != 0) {
      throw Error("the unwind table has an unknown kind of address");
    }
    return value != 0 && (encoding & 0x10U) != 0 ? place + value : value;
  }

  std::uint64_t plain(std::uint8_t encoding) {
    switch (encoding & 0xFU) {
    case 0x0:
    case 0x4:
    case 0xC:
      return fixed<std::uint64_t>();
    case 0x1:
      return varying();
    case 0x3:
      return fixed<std::uint32_t>();
    case 0xB:
      return static_cast<std::uint64_t>(fixed<std::int32_t>());
    default:
      throw Error("the unwind table has an unknown kind of number");
    }
  }

  Fields take(std::uint64_t length) {
    const Fields part(bytes_.slice(at_, length, "an unwind record"), address());
    at_ += length;
    return part;
  }

private:
  ByteView bytes_;
  Address start_;
  std::uint64_t at_ = 0;
};

/// What the records of many functions share: DWARF's CIE.
struct CommonRecord {
  Address address = 0;
  std::uint64_t code_unit = 1;
  bool has_extras = false;
  std::uint8_t address_encoding = 0;
  std::uint8_t handlers_encoding = omitted;
};

/// One function's record: DWARF's FDE.
struct FrameRecord {
  Range range;
  Address handlers = 0;
  Fields instructions;
};

Fields record_at(const Program& program, Address address) {
  Fields rest(program.bytes_at(address), address);
  return rest.take(rest.fixed<std::uint32_t>());
}

CommonRecord read_common_record(const Program& program, Address address) {
  Fields fields = record_at(program, address);
  fields.take(5); // Its identifier and version.
  const std::string_view extras = fields.text();
  CommonRecord common{
      .address = address, .code_unit = fields.varying(), .has_extras = extras.starts_with('z')};
  fields.varying(); // The unit of data.
  fields.varying(); // The return address's register.
  for (const char extra : extras) {
    if (extra == 'z') {
      fields.varying();
    } else if (extra == 'R') {
      common.address_encoding = fields.byte();
    } else if (extra == 'L') {
      common.handlers_encoding = fields.byte();
    } else if (extra == 'P') {
      fields.plain(fields.byte());
    }
  }
  return common;
}

/// Nothing for a common record. `common` is the last one that was used, and is kept up to date.
std::optional<FrameRecord> read_frame_record(const Program& program, Fields fields,
                                             CommonRecord& common) {
  const Address place = fields.address();
  const std::uint32_t distance = fields.fixed<std::uint32_t>();
  if (distance == 0) {
    return std::nullopt;
  }
  if (common.address != place - distance) {
    common = read_common_record(program, place - distance);
  }
  const Address begin = fields.encoded(common.address_encoding);
  const Address end = begin + fields.plain(common.address_encoding);
  Fields extras = fields.take(common.has_extras ? fields.varying() : 0);
  const Address handlers =
      common.handlers_encoding == omitted ? 0 : extras.encoded(common.handlers_encoding);
  return FrameRecord{{begin, end}, handlers, fields};
}

/// Whether the first instruction describes a frame before any code has run.
bool starts_inside_frame(Fields instructions) {
  const std::uint8_t first = instructions.is_done() ? 0 : instructions.byte();
  return (first >= 0x0C && first <= 0x0F) || first >> 6U == 2;
}

std::vector<PushedArguments> read_pushed_arguments(FrameRecord record, std::uint64_t code_unit) {
  // The operands of each instruction below 0x17: `n` is a number, and `b` a block.
  static constexpr std::array<std::string_view, 0x17> operands{
      "",   "",  "",  "",  "",   "nn", "n",  "n", "n",  "nn", "",  "",
      "nn", "n", "n", "b", "nb", "nn", "nn", "n", "nn", "nn", "nb"};
  constexpr std::uint8_t arguments_size = 0x2E;
  std::vector<PushedArguments> changes;
  Fields& fields = record.instructions;
  for (Address address = record.range.begin; !fields.is_done();) {
    const std::uint8_t code = fields.byte();
    if (code >> 6U == 1) {
      address += (code & 0x3FU) * code_unit;
    } else if (code >> 6U == 2) {
      fields.varying();
    } else if (code == 2) {
      address += fields.byte() * code_unit;
    } else if (code == 3) {
      address += fields.fixed<std::uint16_t>() * code_unit;
    } else if (code == 4) {
      address += fields.fixed<std::uint32_t>() * code_unit;
    } else if (code == arguments_size) {
      changes.push_back({address, fields.varying()});
    } else if (code < operands.size() && code != 1) {
      for (const char operand : operands[code]) {
        const std::uint64_t number = fields.varying();
        fields.take(operand == 'b' ? number : 0);
      }
    } else if (code >> 6U == 0) {
      throw Error("the unwind table has an unknown instruction");
    }
  }
  return changes;
}

std::vector<Landing> read_landings(const Program& program, const FrameRecord& record) {
  Fields fields(program.bytes_at(record.handlers), record.handlers);
  const std::uint8_t base_encoding = fields.byte();
  const Address base =
      base_encoding == omitted ? record.range.begin : fields.encoded(base_encoding);
  if (fields.byte() != omitted) {
    fields.varying(); // Where the types that it catches are.
  }
  const std::uint8_t encoding = fields.byte();
  std::vector<Landing> landings;
  std::uint64_t entries = 0;
  for (Fields table = fields.take(fields.varying()); !table.is_done();) {
    if (++entries > record.range.size()) {
      throw Error("a function has more handlers than code");
    }
    const Address begin = record.range.begin + table.plain(encoding);
    const Address end = begin + table.plain(encoding);
    const std::uint64_t pad = table.plain(encoding);
    table.varying(); // The action.
    if (pad != 0) {
      landings.push_back({{begin, end}, base + pad});
    }
  }
  return landings;
}

bool lies_in_code(const Program& program, Range range) {
  const Region* region = program.region_at(range.begin);
  return range.begin < range.end && region != nullptr && region->kind == RegionKind::code &&
         !region->is_detours() && range.size() <= program.bytes_at(range.begin).size();
}

void add_recorded_functions(const Program& program, const Region& region,
                            std::vector<Function>& functions) {
  CommonRecord common;
  Address previous = 0;
  for (Fields table(region.content, region.range.begin); !table.is_done();) {
    const Address address = table.address();
    const Fields fields = table.take(table.fixed<std::uint32_t>());
    const std::optional<FrameRecord> record =
        fields.is_done() ? std::nullopt : read_frame_record(program, fields, common);
    if (record && lies_in_code(program, record->range)) {
      const bool is_continuation = previous != 0 && starts_inside_frame(record->instructions);
      if (is_continuation) {
        functions.back().cold_part = record->range.begin;
      }
      functions.push_back({record->range, address, previous, is_continuation});
      previous = record->range.begin;
    }
  }
}

void sort_and_drop_overlaps(std::vector<Function>& functions) {
  std::ranges::stable_sort(functions, {},
                           [](const Function& function) { return function.range.begin; });
  std::size_t kept = 0;
  for (const Function& function : functions) {
    if (kept == 0 || functions[kept - 1].range.end <= function.range.begin) {
      functions[kept++] = function;
    }
  }
  functions.resize(kept);
}

} // namespace

std::vector<Function> find_functions(const Program& program) {
  std::vector<Function> functions;
  for (const Region& region : program.regions) {
    if (region.name == ".eh_frame") {
      add_recorded_functions(program, region, functions);
    }
  }
  sort_and_drop_overlaps(functions);
  std::vector<Function> only_named;
  for (const NamedFunction& named : program.names) {
    if (lies_in_code(program, named.range) &&
        function_at(functions, named.range.begin) == nullptr) {
      only_named.push_back({.range = named.range});
    }
  }
  if (!only_named.empty()) {
    functions.insert(functions.end(), only_named.begin(), only_named.end());
    sort_and_drop_overlaps(functions);
  }
  return functions;
}

const Function* function_at(const std::vector<Function>& functions, Address address) {
  const auto next = std::ranges::upper_bound(
      functions, address, {}, [](const Function& function) { return function.range.end; });
  return next != functions.end() && next->range.contains(address) ? &*next : nullptr;
}

const Function* function_starting_at(const std::vector<Function>& functions, Address address) {
  const Function* function = function_at(functions, address);
  return function != nullptr && function->range.begin == address ? function : nullptr;
}

Handlers read_handlers(const Program& program, const Function& function) {
  if (function.record == 0) {
    return {};
  }
  CommonRecord common;
  const std::optional<FrameRecord> record =
      read_frame_record(program, record_at(program, function.record), common);
  if (!record || record->handlers == 0) {
    return {};
  }
  Handlers handlers{read_landings(program, *record),
                    read_pushed_arguments(*record, common.code_unit)};
  std::ranges::sort(handlers.landings, {},
                    [](const Landing& landing) { return landing.calls.begin; });
  std::ranges::stable_sort(handlers.arguments, {}, &PushedArguments::from);
  return handlers;
}

} // namespace ptxres::host
