#include "ptxres/render/gpu_matrix.h"

#include "ptxres/support/format.h"
#include "ptxres/support/path.h"
#include "ptxres/support/text.h"
#include "ptxres/target/driver.h"

#include <algorithm>
#include <map>
#include <set>

namespace ptxres {
namespace {

std::uint64_t kernels_in(const FileOnGpu& file) { return file.native + file.jit + file.no_code; }

Cell how_it_runs(const FileOnGpu& file) {
  if (file.no_code == kernels_in(file)) {
    return {"no code", Ink::red};
  }
  if (file.no_code != 0 || file.cannot_launch != 0) {
    return {file.cannot_launch == kernels_in(file) ? "no room" : "in part", Ink::red};
  }
  return file.jit == 0 ? Cell{"native", Ink::green}
                       : Cell{file.native == 0 ? "JIT" : "some JIT", Ink::yellow};
}

std::string byte_size_text(std::uint64_t bytes) {
  constexpr double kibibyte = 1024;
  const double kibibytes = static_cast<double>(bytes) / kibibyte;
  return kibibytes < kibibyte ? formatted("{:.1f} KiB", kibibytes)
                              : formatted("{:.1f} MiB", kibibytes / kibibyte);
}

std::vector<Cell> gpu_cells(const Gpu& gpu) {
  const std::string arch = to_string(gpu.arch);
  return {{gpu.label == arch ? typical_gpu(gpu.arch) : gpu.label}, {arch, Ink::dim}};
}

Table counts_table(const GpuMatrix& matrix) {
  Table table{{{"GPU", Align::left, 0},
               {"", Align::left, 1},
               {"Runs", Align::left},
               {"Native"},
               {"JIT"},
               {"No code"},
               {"No room"},
               {"Unsure"},
               {"Driver", Align::left}}};
  for (const GpuRow& row : matrix.gpus) {
    const FileOnGpu& file = row.files.front();
    std::vector<Cell>& cells = table.rows.emplace_back(gpu_cells(row.gpu));
    cells.push_back(how_it_runs(file));
    for (const std::uint64_t count :
         {file.native, file.jit, file.no_code, file.cannot_launch, file.unknown}) {
      cells.push_back({count == 0 ? "" : figure_text(count)});
    }
    cells.push_back({file.needs_cuda ? "CUDA " + to_string(*file.needs_cuda) : ""});
  }
  return table;
}

Table files_table(const GpuMatrix& matrix, std::size_t first, std::size_t end) {
  Table table{{{"GPU", Align::left, 0}, {"", Align::left, 1}}};
  for (std::size_t file = first; file < end; ++file) {
    table.columns.push_back({formatted("[{}]", file + 1), Align::left});
  }
  for (const GpuRow& row : matrix.gpus) {
    std::vector<Cell>& cells = table.rows.emplace_back(gpu_cells(row.gpu));
    for (const FileOnGpu& file : std::span(row.files).subspan(first, end - first)) {
      cells.emplace_back(how_it_runs(file)).text +=
          file.needs_cuda ? ' ' + to_string(*file.needs_cuda) : "";
    }
  }
  return table;
}

/// The files from the `most`th on become one.
GpuMatrix with_rest_summed(GpuMatrix matrix, std::size_t most) {
  if (matrix.paths.size() <= most) {
    return matrix;
  }
  for (GpuRow& row : matrix.gpus) {
    FileOnGpu& sum = row.files[most - 1];
    for (const FileOnGpu& file : std::span(row.files).subspan(most)) {
      sum = {sum.native + file.native,   sum.jit + file.jit,
             sum.no_code + file.no_code, sum.cannot_launch + file.cannot_launch,
             sum.unknown + file.unknown, std::max(sum.needs_cuda, file.needs_cuda)};
    }
    row.files.resize(most);
  }
  matrix.paths[most - 1] =
      formatted("{} more files, which --json lists", matrix.paths.size() - most + 1);
  matrix.paths.resize(most);
  return matrix;
}

std::vector<std::string> legend_of(const GpuMatrix& matrix) {
  std::set<std::string> lines;
  std::set<Version> drivers;
  const bool shows_counts = matrix.paths.size() == 1;
  for (const GpuRow& row : matrix.gpus) {
    for (const FileOnGpu& file : row.files) {
      if (file.jit != 0) {
        lines.emplace("JIT: the driver compiles PTX when the program starts.");
      }
      if (how_it_runs(file).text == "in part") {
        lines.emplace(shows_counts
                          ? "In part: some kernels cannot run. With --arch GPU, errors name them."
                          : "In part: some kernels have no code or no room. With --arch GPU, "
                            "errors name them.");
      }
      if (file.cannot_launch != 0) {
        lines.emplace("No room: the code is there, but a block needs more than it can get.");
      }
      if (file.unknown != 0 && shows_counts) {
        lines.emplace("Unsure: the code is there, and what its launch needs is not known.");
      }
      if (file.needs_cuda) {
        drivers.insert(*file.needs_cuda);
      }
    }
  }
  std::vector<std::string> legend(lines.begin(), lines.end());
  std::vector<std::string> names(drivers.size());
  std::ranges::transform(drivers, names.begin(), describe_driver);
  if (!names.empty()) {
    legend.push_back("The version is the oldest driver that loads the code: " + join(names, ", ") +
                     ". A new GPU can itself need a newer one.");
  }
  return legend;
}

Table stored_table(std::span<const StoredBytes> stored) {
  std::map<std::tuple<std::string_view, unsigned, char>, StoredBytes> sums;
  std::uint64_t whole = 0;
  for (const StoredBytes& entry : stored) {
    StoredBytes& sum =
        sums.try_emplace({entry.kind, entry.arch.number, entry.arch.suffix},
                         StoredBytes{.arch = entry.arch, .kind = entry.kind, .entries = 0})
            .first->second;
    sum.entries += entry.entries;
    sum.bytes += entry.bytes;
    sum.inflated_bytes += entry.inflated_bytes;
    whole += entry.bytes;
  }
  Table table{{{"Arch", Align::left, 0},
               {"Kind", Align::left},
               {"Entries"},
               {"Stored"},
               {"Share"},
               {"Inflated"}}};
  for (const auto& [key, sum] : sums) {
    table.rows.push_back({{to_string(sum.arch)},
                          {sum.kind == "cubin" ? "cubin" : upper_case(sum.kind)},
                          {figure_text(sum.entries)},
                          {byte_size_text(sum.bytes)},
                          {share_text(sum.bytes, whole)},
                          {byte_size_text(sum.inflated_bytes)}});
  }
  return table;
}

Table gaps_table(const GpuMatrix& matrix) {
  constexpr Version newest_toolkit{13, 0};
  Table table{{{"GPU", Align::left, 0}, {"Flag", Align::left}, {"", Align::left}}};
  for (const GpuRow& row : matrix.gpus) {
    if (const unsigned number = row.gpu.arch.number; row.lacks_cubin) {
      table.rows.push_back(
          {gpu_cells(row.gpu).front(),
           {formatted("-gencode arch=compute_{0},code=sm_{0}", number)},
           {number < oldest_arch(newest_toolkit).number ? "before CUDA 13" : "", Ink::dim}});
    }
  }
  return table;
}

} // namespace

GpuTables tables_of(const GpuMatrix& matrix, std::size_t most_files) {
  constexpr std::size_t files_in_a_table = 4;
  const GpuMatrix shown = with_rest_summed(matrix, most_files);
  GpuTables tables{
      .legend = legend_of(shown), .stored = stored_table(shown.stored), .gaps = gaps_table(shown)};
  const std::size_t count = shown.gpus.empty() ? 0 : shown.paths.size();
  for (std::size_t file = 0; file < count; ++file) {
    // A wheel's name would be most of each line, so a name that no other file has stands alone.
    const std::string_view name = file_name(shown.paths[file]);
    const bool is_unique = std::ranges::count(shown.paths, name, file_name) == 1;
    tables.files.push_back(
        formatted("{}{}: {}", count == 1 ? "" : formatted("[{}] ", file + 1),
                  is_unique ? name : shown.paths[file],
                  counted(kernels_in(shown.gpus.front().files[file]), "kernel")));
    if (file % files_in_a_table == 0) {
      tables.matrices.push_back(
          count == 1 ? counts_table(shown)
                     : files_table(shown, file, std::min(count, file + files_in_a_table)));
    }
  }
  return tables;
}

} // namespace ptxres
