#include "ptxres/host/launches.h"

#include "ptxres/host/survey.h"
#include "ptxres/support/limits.h"

#include <algorithm>
#include <tuple>

namespace ptxres::host {
namespace {

/// Long names and shared sites could make the result far larger than the file.
constexpr std::uint64_t largest_result_bytes = 256 * limits::mebibyte;

/// What the survey shows of the kernel with one stub.
struct Findings {
  std::vector<Site> sites;
  Gap gap = Gap::none;
  std::uint64_t opt_in_bytes = 0;
  bool is_opt_in_known = true;
  bool always_opts_in = true;
  bool may_set_cluster = false;
};

std::optional<Block> block_with(const std::optional<std::array<std::uint64_t, 3>>& extents) {
  const auto fits = [](std::uint64_t extent) {
    return extent >= 1 && extent <= Block::largest_extent;
  };
  return extents && std::ranges::all_of(*extents, fits) ? std::optional(Block{*extents})
                                                        : std::nullopt;
}

Site site_of(const Program& program, Address function, Address address, const LaunchCall& launch) {
  const std::string_view name = program.name_at(function);
  return {.function = name.empty() ? std::nullopt : std::optional<std::string>(name),
          .address = address - (program.is_object ? program.region_at(address)->range.begin : 0),
          .block = block_with(launch.block),
          .dynamic_shared_bytes = launch.bytes,
          .cluster = launch.cluster};
}

void put_in_order(std::vector<Site>& sites) {
  std::ranges::sort(sites, {}, [](const Site& site) {
    return std::tuple(site.address, site.function ? std::string_view(*site.function) : "",
                      site.block.has_value(), site.block.value_or(Block()).extents,
                      site.dynamic_shared_bytes, site.cluster);
  });
  sites.erase(std::ranges::unique(sites).begin(), sites.end());
}

/// Gives what is known of each watched address to the kernels that it leads to.
class Tally {
public:
  Tally(const Program& program, const Survey& survey) : program_(program), watch_(survey.watch) {
    for (const auto& [function, trace] : survey.traces) {
      note_trace(function, trace);
    }
    for (const Address address : survey.unfollowed) {
      note_gap(watch_.marks_of(address), Gap::code_not_followed);
    }
    for (const Address address : program.exports) {
      note_gap(watch_.marks_of(address), Gap::exported);
    }
    note_pointers_in_data();
    for (auto& [stub, findings] : findings_) {
      put_in_order(findings.sites);
    }
  }

  KernelLaunches launches_of(const RegisteredKernel& kernel, bool is_registry_whole) {
    const Findings& found = findings_[kernel.stub];
    KernelLaunches launches{std::string(kernel.name), kernel.fatbin_offset, found.sites, found.gap};
    // It may be mistaken for an unread kernel of the same name.
    if (!is_registry_whole && !kernel.fatbin_offset) {
      launches.gap = std::max(launches.gap, Gap::code_not_followed);
    }
    if (launches.gap == Gap::none && found.is_opt_in_known) {
      launches.opt_in_bytes = found.opt_in_bytes;
      launches.default_limit_may_apply = found.sites.empty() || !found.always_opts_in;
    }
    count_bytes(kernel.name.size());
    for (Site& site : launches.sites) {
      count_site(site);
      site.cluster = found.may_set_cluster && site.cluster == 0U ? std::nullopt : site.cluster;
    }
    launches.gap = std::max(launches.gap, found.sites.empty() ? Gap::no_site : Gap::none);
    return launches;
  }

private:
  void count_bytes(std::uint64_t more) {
    result_bytes_ += more;
    if (result_bytes_ > largest_result_bytes) {
      throw Error("the launches are too many");
    }
  }

  void count_site(const Site& site) {
    count_bytes(sizeof site + (site.function ? site.function->size() : 0));
  }

  template <typename Change> void for_each_kernel(Marks marks, Change change) {
    for (const Address address : watch_.addresses(marks)) {
      for (const Address stub : watch_.stubs().at(address)) {
        change(findings_[stub]);
      }
    }
  }

  void note_gap(Marks marks, Gap gap) {
    for_each_kernel(marks, [&](Findings& findings) { findings.gap = std::max(findings.gap, gap); });
  }

  void note_trace(Address function, const Trace& trace) {
    for (const auto& entry : trace.launches) {
      const LaunchCall& launch = entry.second;
      for_each_kernel(launch.kernels, [&](Findings& findings) {
        findings.sites.push_back(site_of(program_, function, entry.first.address, launch));
        count_site(findings.sites.back());
        findings.is_opt_in_known &= !launch.may_lift_limit;
        findings.always_opts_in &= launch.follows_opt_in;
      });
    }
    for (const AttributeCall& call : trace.attributes) {
      for_each_kernel(call.kernels, [&](Findings& findings) {
        findings.opt_in_bytes = std::max(findings.opt_in_bytes, call.opt_in_bytes.value_or(0));
        findings.is_opt_in_known &= call.opt_in_bytes.has_value();
        findings.may_set_cluster |= call.may_set_cluster;
      });
    }
    for (const Marks marks : trace.escaped) {
      note_gap(marks, Gap::address_escapes);
    }
  }

  /// The linker's own table is no escape, since the code that reads it is followed.
  void note_pointers_in_data() {
    for (const Pointer& pointer : program_.pointers) {
      if (const Marks marks = watch_.marks_of(pointer.target);
          marks != 0 && !program_.is_in(RegionKind::address_table, pointer.slot)) {
        note_gap(marks, Gap::address_escapes);
      }
    }
    for (const Region& region : program_.regions) {
      // Packed relocations, unlike fixed addresses, lie only in what the loader can write.
      const bool is_data = (region.kind == RegionKind::constant && program_.has_fixed_addresses) ||
                           region.kind == RegionKind::relocated ||
                           region.kind == RegionKind::variable;
      for (std::uint64_t at = 0;
           program_.has_unlisted_pointers && is_data && at + 8 <= region.content.size(); ++at) {
        if (const Address word = region.content.u64(at);
            word != 0 && word < program_.first_import) {
          note_gap(watch_.marks_of(word), Gap::address_escapes);
        }
      }
    }
  }

  const Program& program_;
  const Watch& watch_;
  std::unordered_map<Address, Findings> findings_;
  std::uint64_t result_bytes_ = 0;
};

/// Whether `other` is complete, and has a constant at every site where `known` lacks one at some.
bool knows_more(const KernelLaunches& other, const KernelLaunches& known) {
  const auto constants = [](const KernelLaunches& kernel) {
    const auto has_size = [](const Site& site) { return site.dynamic_shared_bytes.has_value(); };
    const auto has_block = [](const Site& site) { return site.block.has_value(); };
    return std::pair(std::ranges::all_of(kernel.sites, has_size),
                     std::ranges::all_of(kernel.sites, has_block));
  };
  return other.complete() && constants(other) > constants(known);
}

FileLaunches read_program(const Program& program, const Buffer& file) {
  if (std::ranges::count(program.regions, wrappers_section, &Region::name) == 0) {
    return {.reading = program.regions.empty() ? Reading::not_followed : Reading::read};
  }
  Code code(program);
  const ReferenceIndex index(code, file);
  Runtime runtime(code);
  const Registry registry = find_kernels(code, index, runtime);
  if (registry.kernels.empty()) {
    return {.reading = code.functions().empty() || !registry.is_whole ? Reading::not_followed
                                                                      : Reading::read};
  }
  FileLaunches launches;
  for (Survey& survey : survey_kernels(registry, code, index, runtime)) {
    for (const RegisteredKernel& kernel : registry.kernels) {
      if (function_starting_at(code.functions(), kernel.stub) == nullptr) {
        survey.unfollowed.insert(kernel.stub); // The index lacks the references to it.
      }
    }
    Tally tally(program, survey);
    std::size_t at = 0;
    for (const RegisteredKernel& kernel : registry.kernels) {
      KernelLaunches found = tally.launches_of(kernel, registry.is_whole);
      if (at == launches.kernels.size()) {
        launches.kernels.push_back(std::move(found));
      } else if (knows_more(found, launches.kernels[at])) {
        launches.kernels[at] = std::move(found);
      }
      ++at;
    }
  }
  return launches;
}

} // namespace

FileLaunches read_launches(ByteView bytes, const Buffer& file) {
  constexpr std::uint64_t machine_end = 20;
  // The two bytes after the magic say "64 bits" and "little-endian".
  if (bytes.size() < machine_end || !bytes.bytes().starts_with(elf_magic) ||
      bytes.u16(4) != 0x0102 || bytes.u16(18) != abi::elf_machine) {
    return {.reading = Reading::other_machine};
  }
  try {
    return read_program(load_program(read_elf(bytes)), file);
  } catch (const Error&) {
    return {.reading = Reading::not_followed};
  }
}

} // namespace ptxres::host
