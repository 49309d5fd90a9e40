#include "ptxres/binary/cubin.h"

#include "ptxres/binary/elf.h"
#include "ptxres/binary/link.h"
#include "ptxres/support/arithmetic.h"
#include "ptxres/support/limits.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <set>
#include <unordered_map>

namespace ptxres {
namespace {

constexpr std::uint8_t entry_flag = 0x10;
constexpr std::uint32_t unknown_stack = 0xFFFFFFFF;
constexpr Version first_with_spill_marks{12, 6};

/// The sections named after one function.
struct FunctionSections {
  const ElfSection* code = nullptr;
  const ElfSection* info = nullptr;
  const ElfSection* shared = nullptr;
  std::vector<const ElfSection*> code_relocations;
  std::uint64_t shared_bytes = 0;
  /// Whether its shared section is aligned for a dynamic array to follow.
  bool has_dynamic_alignment = false;
  std::map<unsigned, std::uint64_t> banks;
};

struct SectionIndex {
  /// The empty name holds the module's own.
  std::unordered_map<std::string_view, FunctionSections> functions;
  std::uint64_t global_bytes = 0;
  const ElfSection* toolkit_note = nullptr;
  const ElfSection* compatibility = nullptr;
  const ElfSection* call_graph = nullptr;
};

SectionIndex index_sections(const Elf& elf) {
  SectionIndex index;
  for (const ElfSection& section : elf.sections) {
    std::string_view name = section.name;
    if (consume(name, ".text.")) {
      index.functions[name].code = &section;
    } else if (consume(name, ".rel.text.") || consume(name, ".rela.text.")) {
      index.functions[name].code_relocations.push_back(&section);
    } else if (consume(name, ".nv.info")) {
      index.functions[after(name, ".")].info = &section;
    } else if (consume(name, ".nv.shared.")) {
      index.functions[name].shared = &section;
      index.functions[name].shared_bytes = section.size;
      index.functions[name].has_dynamic_alignment = section.align >= 16;
    } else if (consume(name, ".nv.constant")) {
      if (const std::optional<std::uint64_t> bank = consume_number(name)) {
        index.functions[after(name, ".")].banks[static_cast<unsigned>(*bank)] = section.size;
      }
    } else if (name == ".nv.global" || name == ".nv.global.init") {
      index.global_bytes = saturating_add(index.global_bytes, section.size);
    } else if (name == ".note.nv.tkinfo") {
      index.toolkit_note = &section;
    } else if (name == ".nv.compat") {
      index.compatibility = &section;
    } else if (name == ".nv.callgraph") {
      index.call_graph = &section;
    }
  }
  return index;
}

std::vector<Attribute> attributes_in(const Elf& elf, const ElfSection* section) {
  return section == nullptr ? std::vector<Attribute>() : read_attributes(elf.content(*section));
}

/// The first note: two numbers, then the offsets of five strings that follow them.
Toolchain read_toolkit_note(ByteView note) {
  constexpr std::uint64_t strings_start = 24;
  const ByteView body = note.slice(12 + round_up(note.u32(0), 4), note.u32(4), "the toolkit note");
  const auto field = [&](std::uint64_t at) {
    return trim(body.from(strings_start).string(body.u32(at), limits::name_bytes));
  };
  return {std::string(field(8)), std::string(after(field(12), ", V")), std::string(field(20))};
}

Toolchain toolchain_of(const Elf& elf, const SectionIndex& index) {
  if (index.toolkit_note != nullptr) {
    return read_toolkit_note(elf.content(*index.toolkit_note));
  }
  if (elf.version < 10) {
    return {};
  }
  return {.tool = "ptxas", .version = formatted("{}.{}", elf.version / 10, elf.version % 10)};
}

Arch arch_of(const Elf& elf, const SectionIndex& index, const Toolchain& toolchain) {
  if (elf.abi_version < 8) {
    return {elf.flags & 0xFFU, (elf.flags & 0x800U) != 0 ? 'a' : '\0'};
  }
  Arch arch{(elf.flags >> 8U) & 0xFFU, (elf.flags & 0x8U) != 0 ? 'a' : '\0'};
  for (const Attribute& attribute : attributes_in(elf, index.compatibility)) {
    if (attribute.id == AttributeId::arch_specific && attribute.value == 1) {
      arch.suffix = 'a';
    }
  }
  // Only the recorded options show a family target.
  return contains(toolchain.options, to_string(Arch{arch.number, 'f'})) ? Arch{arch.number, 'f'}
                                                                        : arch;
}

void note_launch_attribute(const Attribute& attribute, MeasuredKernel& kernel) {
  const ByteView& payload = attribute.payload;
  const auto extents = [&] { return block_of(payload.u32(0), payload.u32(4), payload.u32(8)); };
  switch (attribute.id) {
  case AttributeId::max_threads:
    kernel.bounds.maximum = extents();
    break;
  case AttributeId::required_threads:
    kernel.bounds.required = extents();
    break;
  case AttributeId::cluster_size:
    kernel.bounds.cluster = extents().threads();
    break;
  case AttributeId::explicit_cluster:
    kernel.bounds.needs_cluster = true;
    break;
  case AttributeId::max_cluster_size:
    kernel.bounds.max_cluster = payload.u32(0);
    break;
  case AttributeId::tensor_memory_of_one_block:
  case AttributeId::tensor_memory_of_two_blocks:
    kernel.measurement.allocates_tensor_memory = true;
    break;
  case AttributeId::register_reallocation:
    kernel.measurement.reallocates_registers = true;
    break;
  default:
    break;
  }
}

/// What `.nv.info` says of one function symbol.
struct SymbolFigures {
  std::optional<std::uint64_t> registers;
  std::optional<std::uint64_t> frame;
  std::optional<std::uint64_t> stack;
  /// Callees copied into its code section, which are named `$KERNEL$CALLEE`.
  std::vector<std::size_t> embedded;
  /// Callees with code sections of their own.
  std::vector<std::size_t> calls;
  bool calls_pointer = false;
};

class CubinReader {
public:
  explicit CubinReader(ByteView file)
      : elf_(read_elf(file)), index_(index_sections(elf_)), symbols_(read_symbols(elf_)),
        figures_(symbols_.size()) {}

  Cubin read() {
    cubin_.toolchain = toolchain_of(elf_, index_);
    cubin_.arch = arch_of(elf_, index_, cubin_.toolchain);
    cubin_.relocatable = elf_.is_relocatable;
    read_symbol_figures();
    data_bytes_ = sum_of_global_data();
    std::vector<std::pair<const ElfSection*, std::size_t>> entries;
    std::unordered_map<std::string_view, std::size_t> by_name;
    for (std::size_t i = 0; i < symbols_.size(); ++i) {
      const ElfSymbol& symbol = symbols_[i];
      if (symbol.is_function && symbol.is_defined && (symbol.other & entry_flag) != 0 &&
          by_name.emplace(symbol.name, i).second) {
        if (const ElfSection* code = index_.functions[symbol.name].code) {
          entries.emplace_back(code, i);
        }
      }
    }
    for (std::size_t i = 0; i < symbols_.size(); ++i) {
      const std::string_view name = symbols_[i].name;
      const auto kernel =
          name.starts_with('$') ? by_name.find(before(name.substr(1), "$")) : by_name.end();
      if (kernel != by_name.end()) {
        figures_[kernel->second].embedded.push_back(i);
      }
    }
    std::ranges::sort(entries);
    const auto is_aligned = [&](const auto& entry) {
      return index_.functions[symbols_[entry.second].name].has_dynamic_alignment;
    };
    // One dynamic array makes ptxas align every kernel's section. A linker lays each out alone.
    const bool is_laid_out_alone = cubin_.relocatable || cubin_.toolchain.tool != "ptxas" ||
                                   is_listed("-g", cubin_.toolchain.options);
    const bool has_array = is_laid_out_alone || std::ranges::all_of(entries, is_aligned);
    const std::vector<Figures> linked =
        cubin_.relocatable ? figures_after_link(unlinked_functions()) : std::vector<Figures>();
    const std::set<std::string_view> address_taken = kernels_with_address_taken();
    cubin_.kernels.reserve(entries.size());
    for (const auto& entry : entries) {
      MeasuredKernel& kernel = cubin_.kernels.emplace_back(read_kernel(entry.second));
      kernel.launched_by_device = address_taken.contains(kernel.name);
      Measurement& measured = kernel.measurement;
      measured.after_link = linked.empty() ? Figures() : linked[entry.second];
      measured.may_use_dynamic =
          is_aligned(entry) && (has_array || measured.figures[Metric::shared_bytes] == 0);
    }
    return std::move(cubin_);
  }

private:
  void read_symbol_figures() {
    for (const Attribute& attribute : attributes_in(elf_, index_.functions[""].info)) {
      if (attribute.payload.size() != 8 || attribute.payload.u32(0) >= figures_.size()) {
        continue;
      }
      SymbolFigures& figures = figures_[attribute.payload.u32(0)];
      const std::uint64_t value = attribute.payload.u32(4);
      figures.registers = attribute.id == AttributeId::register_count ? value : figures.registers;
      figures.frame = attribute.id == AttributeId::frame_size ? value : figures.frame;
      figures.stack = attribute.id == AttributeId::stack_size ? value : figures.stack;
    }
    // Pairs that start with a symbol. One that ends with a negative number starts another list.
    constexpr std::int32_t direct_calls = -1;
    constexpr std::int32_t pointer_calls = -3;
    const ByteView graph =
        index_.call_graph == nullptr ? ByteView() : elf_.content(*index_.call_graph);
    std::int32_t list = 0;
    for (std::uint64_t at = 0; at + 8 <= graph.size() && graph.u32(at) < figures_.size(); at += 8) {
      SymbolFigures& caller = figures_[graph.u32(at)];
      if (const auto second = static_cast<std::int32_t>(graph.u32(at + 4)); second < 0) {
        list = second;
      } else if (list == direct_calls && graph.u32(at + 4) < figures_.size()) {
        caller.calls.push_back(graph.u32(at + 4));
      } else if (list == pointer_calls) {
        caller.calls_pointer = true;
      }
    }
  }

  /// Whether the code names a shared variable outside its own section.
  /// A dynamic array is one too, if there is static memory for the link to pad before it.
  [[nodiscard]] bool awaits_shared_layout(const FunctionSections& own) const {
    constexpr std::uint8_t space_bits = 0xE0;
    constexpr std::uint8_t shared_space = 0x40;
    for (const ElfSection* section : own.code_relocations) {
      const ByteView entries = elf_.content(*section);
      const std::uint64_t entry_bytes = section->name.starts_with(".rela") ? 24 : 16;
      for (std::uint64_t at = 0; at + entry_bytes <= entries.size(); at += entry_bytes) {
        const std::uint32_t index = entries.u32(at + 12);
        const ElfSymbol symbol = index < symbols_.size() ? symbols_[index] : ElfSymbol();
        const bool is_own =
            symbol.section < elf_.sections.size() && &elf_.sections[symbol.section] == own.shared;
        if ((symbol.other & space_bits) == shared_space && !is_own &&
            (symbol.size != 0 || own.shared_bytes != 0)) {
          return true;
        }
      }
    }
    return false;
  }

  /// The kernels whose address device code or device data holds, so that the device may launch
  /// them.
  [[nodiscard]] std::set<std::string_view> kernels_with_address_taken() const {
    constexpr std::uint32_t descriptor_low = 0x3E;
    constexpr std::uint32_t descriptor_high = 0x3F;
    std::set<std::string_view> names;
    for (const ElfSection& section : elf_.sections) {
      if (contains(before(section.name, ".text."), "debug")) {
        continue;
      }
      for (const ElfRelocation& relocation : read_relocations(elf_, section)) {
        if (relocation.symbol >= symbols_.size()) {
          continue;
        }
        const ElfSymbol& symbol = symbols_[relocation.symbol];
        // A kernel's code also refers to itself for the addresses that its calls return to.
        const bool is_own_label = symbol.section == section.info &&
                                  relocation.type != descriptor_low &&
                                  relocation.type != descriptor_high;
        if (symbol.is_function && (symbol.other & entry_flag) != 0 && !is_own_label) {
          names.insert(symbol.name);
        }
      }
    }
    return names;
  }

  [[nodiscard]] std::uint64_t sum_of_global_data() const {
    std::uint64_t bytes = 0;
    for (const ElfSymbol& symbol : symbols_) {
      if (symbol.section < elf_.sections.size() &&
          elf_.sections[symbol.section].name.starts_with(".nv.global") &&
          !is_incidental(symbol.name, symbol.size)) {
        bytes = saturating_add(bytes, symbol.size);
      }
    }
    return bytes;
  }

  /// One for each symbol.
  std::vector<UnlinkedFunction> unlinked_functions() {
    std::vector<UnlinkedFunction> functions(symbols_.size());
    for (std::size_t i = 0; i < symbols_.size(); ++i) {
      const FunctionSections& own = index_.functions[symbols_[i].name];
      const SymbolFigures& recorded = figures_[i];
      if (own.code == nullptr) {
        functions[i].leaves_file = !is_system_call(symbols_[i].name);
        continue;
      }
      functions[i] = {.registers = recorded.registers.value_or(own.code->info >> 24U),
                      .frame_bytes = recorded.frame.value_or(0),
                      .barriers = barriers_of(own),
                      .shared_bytes = own.shared_bytes,
                      .leaves_file = recorded.calls_pointer || index_.call_graph == nullptr,
                      .awaits_shared_layout = awaits_shared_layout(own),
                      .calls = recorded.calls};
    }
    return functions;
  }

  [[nodiscard]] std::uint64_t barriers_of(const FunctionSections& own) const {
    for (const Attribute& attribute : attributes_in(elf_, own.info)) {
      if (attribute.id == AttributeId::barrier_count) {
        return attribute.value;
      }
    }
    return (own.code->flags >> 20U) & 0x7FU; // Where ABI 7 keeps it.
  }

  MeasuredKernel read_kernel(std::size_t symbol) {
    const FunctionSections& own = index_.functions[symbols_[symbol].name];
    const MemoryModel& memory = traits_of(cubin_.arch).memory;
    const SymbolFigures& recorded = figures_[symbol];
    MeasuredKernel kernel{.name = std::string(symbols_[symbol].name),
                          .arch = cubin_.arch,
                          .bounds = {.are_known = true},
                          .internal = symbols_[symbol].is_local};
    Measurement& measured = kernel.measurement;
    measured = {.source = Source::cubin,
                .provisional = cubin_.relocatable,
                .unbounded_stack = recorded.stack == unknown_stack,
                .reallocates_registers = false,
                .banks = own.banks};
    const std::map<unsigned, std::uint64_t>& module_banks = index_.functions[""].banks;
    measured.banks.insert(module_banks.begin(), module_banks.end());
    const auto bank = [&](unsigned number) {
      return measured.banks.contains(number) ? measured.banks.at(number) : 0;
    };
    const std::uint64_t reserve = cubin_.relocatable || own.shared_bytes < memory.recorded_reserve
                                      ? 0
                                      : memory.recorded_reserve;

    Figures& figures = measured.figures;
    figures.set(Metric::shared_bytes, own.shared_bytes - reserve);
    figures.set(Metric::cmem0_bytes, bank(0));
    figures.set(Metric::const_bytes, bank(memory.user_const_bank));
    figures.set(Metric::global_bytes, index_.global_bytes);
    figures.set(Metric::global_data_bytes, data_bytes_);
    figures.set(Metric::code_bytes, own.code->size);
    figures.set(Metric::registers, recorded.registers.value_or(own.code->info >> 24U));
    figures.set(Metric::frame_bytes, recorded.frame);
    figures.set(Metric::stack_bytes, measured.unbounded_stack                ? std::nullopt
                                     : cubin_.relocatable || !recorded.stack ? recorded.frame
                                                                             : recorded.stack);
    figures.set(Metric::param_bytes, 0);
    figures.set(Metric::barriers, barriers_of(own));

    std::vector<SpillSite> sites;
    for (const Attribute& attribute : attributes_in(elf_, own.info)) {
      const ByteView& payload = attribute.payload;
      note_launch_attribute(attribute, kernel);
      if (attribute.id == AttributeId::param_size) {
        figures.set(Metric::param_bytes, attribute.value);

      } else if (attribute.id == AttributeId::annotations) {
        std::ranges::copy(read_spill_sites(payload, elf_.content(*own.code), cubin_.arch.number),
                          std::back_inserter(sites));
      }
    }
    attribute_spills(symbol, sites, measured);
    if (!sites.empty()) {
      cubin_.spill_sites.emplace(kernel.name, std::move(sites));
    }
    return kernel;
  }

  /// Gives each spill to the kernel, or to the embedded callee whose code holds it.
  void attribute_spills(std::size_t symbol, const std::vector<SpillSite>& sites,
                        Measurement& measured) const {
    const SymbolFigures& recorded = figures_[symbol];
    const bool marked =
        !sites.empty() || parse_version(cubin_.toolchain.version) >= first_with_spill_marks;
    const std::optional<std::uint64_t> zero =
        marked ? std::optional<std::uint64_t>(0) : std::nullopt;
    Callee own{.spill_store_bytes = zero, .spill_load_bytes = zero};
    std::map<std::uint64_t, std::size_t> callee_at;
    for (const std::size_t callee : recorded.embedded) {
      callee_at[symbols_[callee].value] = measured.callees.size();
      measured.callees.push_back({.name = std::string(after(symbols_[callee].name.substr(1), "$")),
                                  .frame_bytes = figures_[callee].frame,
                                  .spill_store_bytes = zero,
                                  .spill_load_bytes = zero});
    }
    for (const SpillSite& site : sites) {
      const auto next = callee_at.upper_bound(site.offset);
      Callee& holder = next == callee_at.begin() ? own : measured.callees[std::prev(next)->second];
      holder.spill_store_bytes = holder.spill_store_bytes.value_or(0) + site.store_bytes;
      holder.spill_load_bytes = holder.spill_load_bytes.value_or(0) + site.load_bytes;
    }
    measured.figures.set(Metric::spill_store_bytes, own.spill_store_bytes);
    measured.figures.set(Metric::spill_load_bytes, own.spill_load_bytes);
    for (const std::size_t callee : recorded.calls) {
      measured.callees.push_back(
          {.name = std::string(symbols_[callee].name), .frame_bytes = figures_[callee].frame});
    }
    // The registers that a called function saves count as spills, and are not marked.
    measured.callee_spills_unknown = std::ranges::any_of(
        measured.callees, [](const Callee& callee) { return !callee.name.starts_with("__"); });
  }

  Elf elf_;
  SectionIndex index_;
  std::vector<ElfSymbol> symbols_;
  std::vector<SymbolFigures> figures_;
  std::uint64_t data_bytes_ = 0;
  Cubin cubin_;
};

} // namespace

Cubin read_cubin(ByteView file) {
  if (!is_cubin(file.bytes())) {
    throw Error(formatted("no cubin header at offset {}", file.origin()));
  }
  return CubinReader(file).read();
}

} // namespace ptxres
