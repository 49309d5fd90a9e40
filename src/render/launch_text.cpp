#include "ptxres/render/names.h"
#include "ptxres/render/text.h"

#include "ptxres/render/dynamic_text.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <map>

namespace ptxres {
namespace {

std::string with_commas(std::uint64_t value) {
  std::string digits = std::to_string(value);
  for (std::size_t at = digits.size(); at > 3; at -= 3) {
    digits.insert(at - 3, 1, ',');
  }
  return digits;
}

std::string describe_margin(const Margin& margin, std::string_view direction,
                            std::string_view conjunction) {
  std::vector<std::string> parts;
  if (margin.registers) {
    parts.push_back(formatted("{} {} register{}", *margin.registers, direction,
                              margin.registers == 1 ? "" : "s"));
  }
  if (margin.shared_bytes) {
    parts.push_back(formatted("{} {} byte{} of shared memory", with_commas(*margin.shared_bytes),
                              direction, margin.shared_bytes == 1 ? "" : "s"));
  }
  return join(parts, conjunction);
}

std::string describe_loss(const Launch& launch) {
  const std::string margin = describe_margin(launch.to_lose, "more", " or ");
  return margin.empty()
             ? ""
             : margin + (launch.blocks_per_sm == 1 ? " stops the launch" : " loses a block");
}

std::string limiter_text(std::size_t index) {
  return replace_all(limiter_names.at(index), "_", " ");
}

constexpr std::string_view opt_in_advice =
    "It needs the opt-in above 48 KiB: set cudaFuncAttributeMaxDynamicSharedMemorySize.";

} // namespace

Cell occupancy_cell(const std::optional<Launch>& launch, bool with_block) {
  if (!launch) {
    return {"-"};
  }
  if (!launch->launches()) {
    return {"no launch", Ink::red};
  }
  return {formatted("{}{}{}", launch->upper_bound ? "<=" : "", percent_text(launch->occupancy),
                    with_block ? formatted(" @{}", launch->block) : "")};
}

std::string describe_gain(const Launch& launch) {
  const std::string margin = describe_margin(launch.to_gain, "fewer", " and ");
  return margin.empty() ? "" : margin + " gains a block";
}

std::string describe_launch(const Launch& launch) {
  if (!launch.launches()) {
    return formatted("It cannot launch: {}.", join(launch.obstacles, "; "));
  }
  std::string text =
      formatted("{}{} of {} threads an SM, limited by {}; the largest block is {}.",
                launch.upper_bound ? "at most " : "", counted(launch.blocks_per_sm, "block"),
                launch.block, describe_limiters(launch), launch.max_block);
  std::vector<std::string> steps{describe_gain(launch), describe_loss(launch)};
  std::erase(steps, "");
  text += ' ' + join(steps, "; ") + '.';
  return launch.needs_opt_in ? formatted("{} {}", text, opt_in_advice) : text;
}

void write_launch_text(Output& out, const Terminal& terminal, Arch arch, const Launch& launch) {
  const ArchTraits& traits = traits_of(arch);
  if (launch.launches()) {
    out << "  " << painted(terminal, Ink::green, "Launches")
        << formatted(" with {} threads a block{}.\n", launch.block,
                     launch.block_is_best ? ", the best block size" : "");
    write_paragraph(out, terminal, 2,
                    formatted("Occupancy is {}{}: {} an SM, {} of {} warps.",
                              launch.upper_bound ? "at most " : "", percent_text(launch.occupancy),
                              counted(launch.blocks_per_sm, "block"), launch.warps_per_sm,
                              traits.warps_per_sm));
  } else {
    write_paragraph(out, terminal, 2, describe_launch(launch));
  }
  write_paragraph(out, terminal, 2,
                  formatted("The largest block is {} threads.", launch.max_block));
  if (launch.needs_opt_in && launch.launches()) {
    write_paragraph(out, terminal, 2, opt_in_advice);
  }
  if (launch.upper_bound) {
    write_paragraph(
        out, terminal, 2,
        "This is an upper bound: registers or dynamic shared memory are not known in full.");
  }
  Table table{.columns = {{"limiter", Align::left, 4}, {"blocks"}, {"", Align::left}}};
  for (std::size_t i = 0; i < launch.limits.size(); ++i) {
    const bool binds = std::ranges::count(launch.limiters, static_cast<Limiter>(i)) != 0;
    table.rows.push_back({{limiter_text(i)},
                          {figure_text(launch.limits.at(i))},
                          {binds ? "<- the limit" : "", Ink::yellow}});
  }
  write_table(out, terminal, table);
  for (const std::string& step : {describe_gain(launch), describe_loss(launch)}) {
    if (!step.empty()) {
      write_paragraph(out, terminal, 2, step + '.');
    }
  }
}

void write_gpu_table(Output& out, const Terminal& terminal, const Sheet& sheet,
                     std::span<const Gpu> gpus) {
  Table table{.columns = {{"occupancy", Align::left, 0}}};
  for (const Gpu& gpu : gpus) {
    table.columns.push_back({gpu.label});
  }
  std::map<std::pair<std::string_view, std::string>, std::size_t> index;
  std::vector<std::string_view> demangled;
  bool opt_in = false;
  for (const Kernel& kernel : sheet.kernels) {
    const std::size_t at =
        index.try_emplace({kernel.path, to_string(kernel.id)}, table.rows.size()).first->second;
    if (at == table.rows.size()) {
      table.rows.emplace_back(table.columns.size(), Cell{"-"});
      demangled.push_back(kernel.demangled);
    }
    for (std::size_t i = 0; i < gpus.size(); ++i) {
      if (kernel.arch && selects(gpus[i].arch, *kernel.arch)) {
        const bool marked =
            kernel.launch && kernel.launch->launches() && kernel.launch->needs_opt_in;
        table.rows[at][i + 1] = occupancy_cell(kernel.launch);
        table.rows[at][i + 1].text += marked ? "*" : "";
        opt_in |= marked;
      }
    }
  }
  constexpr std::size_t narrowest_name = 16;
  const std::vector<std::string> names =
      short_names(demangled, std::max(narrowest_name, room_for_first_column(terminal, table)));
  for (std::size_t i = 0; i < names.size(); ++i) {
    table.rows[i].front() = {names[i], Ink::bold};
  }
  write_table(out, terminal, table);
  out << (opt_in ? "* needs the opt-in above 48 KiB\n" : "");
}

void write_occupancy_text(Output& out, const Terminal& terminal, const Sheet& sheet,
                          std::span<const Gpu> gpus) {
  for (const Kernel& kernel : sheet.kernels) {
    if (!kernel.launch || !kernel.arch) {
      continue;
    }
    out << (&kernel == sheet.kernels.data() ? "" : "\n");
    if (kernel.name.empty()) {
      out << painted(terminal, Ink::bold,
                     formatted("{} ({})", to_string(*kernel.arch), traits_of(*kernel.arch).family))
          << '\n';
    } else {
      write_kernel_title(out, terminal, kernel);
    }
    write_dynamic_notes(out, terminal, kernel);
    write_launch_text(out, terminal, *kernel.arch, *kernel.launch);
  }
  if (gpus.size() > 1) {
    write_gpu_table(out << '\n', terminal, sheet, gpus);
  }
}

} // namespace ptxres
