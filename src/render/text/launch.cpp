#include "ptxres/render/row_names.h"
#include "ptxres/render/text/text.h"

#include "ptxres/join/launch.h"
#include "ptxres/render/text/dynamic.h"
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
  return margin.empty() ? ""
                        : margin + (launch.blocks_per_sm == 1 ? " would stop the launch"
                                                              : " would cost a block");
}

std::string limiter_text(std::size_t index) {
  return replace_all(limiter_names.at(index), "_", " ");
}

constexpr std::string_view opt_in_advice =
    "It needs the opt-in above 48 KiB: set cudaFuncAttributeMaxDynamicSharedMemorySize.";

/// Sentences on what else the launch needs or means, and on what is not checked.
std::vector<std::string> remarks_on(const Kernel& kernel) {
  const Launch& launch = kernel.launch.value();
  std::vector<std::string> remarks;
  const bool opts_in = kernel.host && kernel.host->opt_in_bytes >=
                                          bound_of(kernel, Metric::dynamic_shared_bytes).least;
  if (launch.needs_opt_in && launch.launches() && !opts_in) {
    remarks.emplace_back(opt_in_advice);
  }
  if (launch.needs_non_portable_cluster && launch.launches()) {
    remarks.emplace_back(
        "A cluster of more than 8 blocks needs cudaFuncAttributeNonPortableClusterSizeAllowed.");
  }
  if (launch.carveout_bytes) {
    remarks.push_back(formatted("The carve-out leaves an SM {} KiB of shared memory.",
                                *launch.carveout_bytes / 1024));
  }
  if (!launch.register_pool.empty() && !launch.hangs) {
    remarks.push_back(formatted("With setmaxnreg, {}.", launch.register_pool));
  }
  if (launch.stack_reserved_bytes > 0 && launch.launches()) {
    remarks.push_back(formatted("For its stack, the driver reserves {} MiB of the memory of {}.",
                                with_commas(launch.stack_reserved_bytes.value_or(0) >> 20U),
                                launch.gpu));
  }
  for (const std::string& caveat : launch.caveats) {
    remarks.push_back(formatted("Note: {}.", caveat));
  }
  return remarks;
}

} // namespace

bool is_remarkable(const Kernel& kernel) {
  return kernel.launch && kernel.launch->launches() && !remarks_on(kernel).empty();
}

std::string describe_gain(const Launch& launch) {
  const std::string margin = describe_margin(launch.to_gain, "fewer", " and ");
  return margin.empty() ? "" : margin + " would make room for another block";
}

std::string describe_launch(const Kernel& kernel) {
  const Launch& launch = kernel.launch.value();
  if (!launch.launches()) {
    return formatted("It {}: {}.", launch.hangs ? "hangs" : "cannot launch",
                     join(launch.obstacles, "; "));
  }
  std::string text = formatted("{}{} of {} threads per SM, limited by {}; the largest block is {}.",
                               kernel.occupancy.is_exact() ? "" : "at most ",
                               counted(launch.blocks_per_sm, "block"), launch.block,
                               describe_limiters(launch), launch.max_block);
  std::vector<std::string> steps{describe_gain(launch), describe_loss(launch)};
  std::erase(steps, "");
  text += steps.empty() ? "" : ' ' + join(steps, "; ") + '.';
  for (const std::string& remark : remarks_on(kernel)) {
    text += ' ' + remark;
  }
  return text;
}

void write_launch_text(Output& out, const Terminal& terminal, const Kernel& kernel) {
  const Launch& launch = kernel.launch.value();
  const ArchTraits& traits = traits_of(launch_arch(kernel).value());
  if (launch.launches()) {
    const std::string shape =
        formatted("{} threads per block{}", launch.block,
                  launch.cluster ? formatted(", in clusters of {}", *launch.cluster) : "");
    if (launch.block_is_best) {
      write_paragraph(out, terminal, 2,
                      formatted("The block size is not known. The best is {}.", shape));
    } else if (kernel.occupancy.least == 0) {
      write_paragraph(out, terminal, 2,
                      formatted("Nothing that is known stops a launch with {}, but not all that it "
                                "needs is known.",
                                shape));
    } else {
      out << "  " << painted(terminal, Ink::green, "Launches") << " with " << shape << ".\n";
    }
    write_paragraph(out, terminal, 2,
                    formatted("Occupancy is {}{}: {} per SM, {} of {} warps.",
                              kernel.occupancy.is_exact() ? "" : "at most ",
                              percent_text(launch.occupancy),
                              counted(launch.blocks_per_sm, "block"), launch.warps_per_sm,
                              traits.warps_per_sm));
  } else {
    write_paragraph(out, terminal, 2, describe_launch(kernel));
  }
  write_paragraph(out, terminal, 2,
                  formatted("The largest block is {} threads.", launch.max_block));
  if (launch.max_cooperative_grid) {
    write_paragraph(out, terminal, 2,
                    formatted("A cooperative grid on {} has at most {} blocks.", launch.gpu,
                              *launch.max_cooperative_grid));
  }
  for (const std::string& remark : remarks_on(kernel)) {
    write_paragraph(out, terminal, 2, remark);
  }

  Table table{.columns = {{"limiter", Align::left, 4}, {"blocks"}, {"", Align::left}}};
  for (std::size_t i = 0; i < launch.limits.size(); ++i) {
    if (static_cast<Limiter>(i) > Limiter::barriers && !launch.limits.at(i)) {
      continue;
    }
    const bool binds = std::ranges::count(launch.limiters, static_cast<Limiter>(i)) != 0;
    table.rows.push_back(
        {{limiter_text(i)},
         {launch.limits.at(i) ? figure_text(launch.limits.at(i))
          : static_cast<Limiter>(i) == Limiter::registers && !kernel.usage[Metric::registers]
              ? "unknown"
              : "any"},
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
                     std::span<const Gpu> gpus, Legend& legend) {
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
      table.rows.emplace_back(table.columns.size(), Cell{"no code"});
      demangled.push_back(kernel.demangled);
    }
    for (std::size_t i = 0; i < gpus.size(); ++i) {
      const auto named = std::ranges::find(kernel.gpus, gpus[i].label, &Gpu::label);
      if (named != kernel.gpus.end() ||
          (kernel.arch && !find_gpu(gpus[i].label) && selects(gpus[i].arch, *kernel.arch))) {
        const auto [launch, likely, occupancy] =
            worst_launch_on(kernel, named != kernel.gpus.end() ? &*named : nullptr);
        const bool marked = launch && launch->launches() && launch->needs_opt_in;
        table.rows[at][i + 1] = occupancy_cell(launch, occupancy);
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
  legend.add(table);
  write_name_table(out, terminal, table);
  out << (opt_in ? "* needs the opt-in above 48 KiB\n" : "");
}

void write_occupancy_text(Output& out, const Terminal& terminal, const Sheet& sheet,
                          std::span<const Gpu> gpus) {
  const std::vector<std::string> titles = kernel_titles(terminal, sheet);
  for (std::size_t row = 0; row < titles.size(); ++row) {
    const Kernel& kernel = sheet.kernels[row];
    if (!kernel.launch || !kernel.arch) {
      continue;
    }
    out << (&kernel == sheet.kernels.data() ? "" : "\n");
    if (kernel.name.empty()) {
      out << painted(terminal, Ink::bold,
                     formatted("{} ({})", to_string(*kernel.arch), traits_of(*kernel.arch).family))
          << '\n';
    } else {
      write_kernel_title(out, terminal, kernel, titles[row]);
    }
    write_dynamic_notes(out, terminal, kernel);
    write_launch_text(out, terminal, kernel);
  }
  if (gpus.size() > 1) {
    Legend legend;
    write_gpu_table(out << '\n', terminal, sheet, gpus, legend);
    write_footer(out, terminal, legend.text());
  }
}

} // namespace ptxres
