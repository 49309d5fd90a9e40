#include "ptxres/cli/options.h"

#include "ptxres/support/quantity.h"
#include "ptxres/support/text.h"
#include "ptxres/target/driver.h"
#include "ptxres/tools/command_line.h"

#include <algorithm>

namespace ptxres {
namespace {

constexpr unsigned bit(Verb verb) { return 1U << static_cast<unsigned>(verb); }

constexpr unsigned gates = bit(Verb::report) | bit(Verb::explain);
constexpr unsigned launchers = gates | bit(Verb::occupancy) | bit(Verb::tune) | bit(Verb::diff);
constexpr unsigned readers = launchers | bit(Verb::sass) | bit(Verb::lint) | bit(Verb::gpus);
constexpr unsigned tool_users = readers | bit(Verb::doctor);

using Value = const std::string&;

std::uint64_t require_count(Value text, std::uint64_t least = 0) {
  const std::optional<std::uint64_t> count = parse_number(trim(text));
  if (!count || *count < least) {
    throw Error(formatted("'{}' is not a whole number{}", text, least == 0 ? "" : " above 0"));
  }
  return *count;
}

void add_archs(Options& options, Value list) {
  for (const std::string_view name : split(list, ',')) {
    const Arch arch = require_arch(name);
    const std::optional<Gpu> gpu = find_gpu(name);
    options.gpus.push_back(gpu.value_or(Gpu{std::string(trim(name)), arch}));
    if (gpu) {
      options.gather.selection.gpus.push_back(*gpu);
    } else {
      options.gather.selection.filters.push_back(arch);
    }
    if (std::ranges::count(options.gather.selection.archs, arch) == 0) {
      options.gather.selection.archs.push_back(arch);
    }
  }
  if (options.gpus.empty()) {
    throw Error("the value is empty");
  }
}

template <Treatment How> void add_treatments(Options& options, Value list) {
  for (const std::string_view name : split(list, ',')) {
    options.budget.treatments[require_adjustable_rule(trim(name))] = How;
  }
}

template <Metric... Metrics> void set_budget(Options& options, Value size) {
  (options.budget.limits.set(Metrics, require_size(size)), ...);
}

void set_format(Options& options, Value name) {
  const auto* const found = std::ranges::find(format_names, lower_case(name));
  if (found == format_names.end()) {
    throw Error(formatted("unknown format '{}'; the formats are {}", name,
                          join(formats_of(options.verb), ", ")));
  }
  options.format = static_cast<Format>(found - format_names.begin());
}

template <Extent Wanted> void set_extent(Options& options, Value /*unused*/) {
  if (options.extent != Extent::by_length && options.extent != Wanted) {
    throw Error("--summary and --all contradict each other");
  }
  options.extent = Wanted;
}

void set_sort(Options& options, Value name) {
  options.arrangement.sort_by_occupancy = lower_case(name) == "occupancy";
  if (!options.arrangement.sort_by_occupancy) {
    options.arrangement.sort = require_metric(name);
  }
}

void set_time_limit(Options& options, Value text) {
  constexpr double longest_seconds = 1e7;
  const double seconds = parse_decimal(text).value_or(0);
  if (seconds <= 0) {
    throw Error(formatted("'{}' is not a number of seconds above 0", text));
  }
  options.gather.tools.time_limit =
      std::chrono::duration<double>(std::min(seconds, longest_seconds));
}

/// As with nvcc's `-Xptxas`, commas and spaces separate options.
void add_ptxas_options(Options& options, Value text) {
  for (const std::string& word : split_command(text)) {
    const std::string lines = replace_all(word, ",-", "\n-");
    for (const std::string_view option : split(lines, '\n')) {
      if (is_one_of(before(option, "="), {"-arch", "--gpu-name", "-o", "--output-file"})) {
        throw Error(
            formatted("ptxres sets {} itself; choose targets with --arch", before(option, "=")));
      }
      options.gather.tools.ptxas_options.emplace_back(option);
    }
  }
}

constexpr unsigned most_jobs = 1024;

constexpr auto option_rows =
    std::to_array<OptionInfo>({
        {"--arch", "A,...", "Selection",
         "sm_80, 8.0 or sm_90a for that code; a GPU such as h100 for the code that it runs",
         readers, add_archs, true},
        {"--driver", "V", "Selection",
         "The oldest driver that the GPUs may have: 535, 535.104.05 or 12.2", readers,
         [](Options& o, Value v) { o.gather.selection.driver = require_driver(v); }},
        {"--kernel", "GLOB", "Selection",
         "Only kernels whose mangled, demangled or bare name matches", readers,
         // A name that is copied from a table has `..` for what it leaves out.
         [](Options& o, Value v) {
           o.gather.selection.kernel_globs.push_back(replace_all(v, "..", "*"));
         },
         true},
        {"--source", "GLOB", "Selection",
         "Only these files of a compile database, a directory or an archive", readers,
         [](Options& o, Value v) { o.gather.selection.source_globs.push_back(v); }, true},
        {"--log", "FILE", "Selection", "Take the PTX inputs' measured figures from a saved log",
         gates | bit(Verb::occupancy), [](Options& o, Value v) { o.gather.log_path = v; }},

        {"--launches", "FILE", "Launch",
         "Take blocks and dynamic sizes from ncu's CSV, or a PyTorch or JAX trace",
         launchers | bit(Verb::lint),
         [](Options& o, Value v) { o.gather.launch_paths.push_back(v); }, true},
        {"--no-infer", "", "Launch", "Neither follow addresses nor read launches from host code",
         launchers | bit(Verb::gpus), [](Options& o, Value /*unused*/) { o.gather.infer = false; }},
        {"--regs", "N", "Launch", "Registers per thread", bit(Verb::occupancy),
         [](Options& o, Value v) { o.described.set(Metric::registers, require_count(v)); }},
        {"--smem", "SIZE", "Launch", "Static shared memory", bit(Verb::occupancy),
         [](Options& o, Value v) { o.described.set(Metric::shared_bytes, require_size(v)); }},
        {"--barriers", "N", "Launch", "Named barriers", bit(Verb::occupancy),
         [](Options& o, Value v) { o.described.set(Metric::barriers, require_count(v)); }},
        {"--block", "N", "Launch",
         "Threads per block, as 256 or 16x16; by default the launch bounds, or the best",
         launchers | bit(Verb::lint),
         [](Options& o, Value v) { o.budget.launch.block = require_block(v); }},
        {"--dynamic-smem", "SIZE", "Launch", "Dynamic shared memory per block",
         launchers | bit(Verb::lint),
         [](Options& o, Value v) { o.budget.launch.dynamic_shared_bytes = require_size(v); }},
        {"--cluster", "N", "Launch", "Blocks per cluster; by default what the code declares",
         launchers, [](Options& o, Value v) { o.budget.launch.cluster = require_cluster(v); }},
        {"--carveout", "P%", "Launch",
         "The preferred shared-memory carve-out; by default the driver's", launchers,
         [](Options& o, Value v) { o.budget.launch.carveout = require_carveout(v); }},

        {"--max-smem", "SIZE", "Gate", "Budget for static plus dynamic shared memory", gates,
         set_budget<Metric::total_shared_bytes>},
        {"--max-static-smem", "SIZE", "Gate", "Budget for static shared memory, which a log shows",
         gates, set_budget<Metric::shared_bytes>},
        {"--max-const", "SIZE", "Gate", "Budget for the module's constants", gates,
         set_budget<Metric::const_bytes>},
        {"--max-param", "SIZE", "Gate", "Budget for the parameters", gates,
         set_budget<Metric::param_bytes>},
        {"--max-regs", "N", "Gate", "Budget for registers per thread", gates,
         [](Options& o, Value v) { o.budget.limits.set(Metric::registers, require_count(v)); }},
        {"--max-stack", "SIZE", "Gate", "Budget for the stack, with callees", gates,
         set_budget<Metric::stack_bytes>},
        {"--max-spill", "SIZE", "Gate", "Budget for spill stores, and for spill loads", gates,
         set_budget<Metric::spill_store_bytes, Metric::spill_load_bytes>},
        {"--min-occupancy", "P%", "Gate", "Budget for occupancy", gates | bit(Verb::occupancy),
         [](Options& o, Value v) { o.budget.min_occupancy = require_share(v); }},
        {"--budget", "FILE", "Gate", "Budgets by kernel, in TOML", readers,
         [](Options& o, Value v) { o.budget_path = v; }},
        {"--baseline", "FILE", "Gate", "A saved report that no kernel may grow past", gates,
         [](Options& o, Value v) { o.baseline_path = v; }},
        {"--write-baseline", "FILE", "Gate", "Save this run as a baseline", gates,
         [](Options& o, Value v) { o.new_baseline_path = v; }},
        {"--tolerance", "METRIC=N", "Gate",
         "Growth that is no regression: registers=2 or shared_bytes=5%", gates | bit(Verb::diff),
         [](Options& o, Value v) {
           for (const std::string_view item : split(v, ',')) {
             add_tolerance(item, o.tolerances);
           }
         },
         true},
        {"--fail-on-regression", "", "Gate", "Exit 1 if a kernel grew, or a new one spills",
         bit(Verb::diff), [](Options& o, Value /*unused*/) { o.fail_on_regression = true; }},
        {"--deny", "RULE", "Gate", "Make a rule's findings errors", readers,
         add_treatments<Treatment::deny>, true},
        {"--allow", "RULE", "Gate", "Silence a rule", readers, add_treatments<Treatment::allow>,
         true},

        {"--json", "", "Output", "The same as --format json", tool_users,
         [](Options& o, Value /*unused*/) { o.format = Format::json; }},
        {"--format", "FORMAT", "Output", "How to write the result", tool_users, set_format},
        {"-o,--output", "FILE", "Output", "Replace this file instead of writing to standard output",
         tool_users | bit(Verb::schema) | bit(Verb::generate),
         [](Options& o, Value v) { o.output_path = v; }},
        {"--sort", "METRIC", "Output", "Largest first; or occupancy, lowest first", gates,
         set_sort},
        {"--top", "N", "Output", "Show only the first N rows; checks still see all", gates,
         [](Options& o, Value v) { o.arrangement.top = require_count(v, 1); }},
        {"--group", "", "Output",
         "Total the instantiations of each template and the copies of each kernel",
         bit(Verb::report), [](Options& o, Value /*unused*/) { o.arrangement.group = true; }},
        {"--summary", "", "Output",
         "One screen about the whole run; the default for a long report on a terminal",
         bit(Verb::report) | bit(Verb::diff), set_extent<Extent::summary>},
        {"--all", "", "Output", "Every row, however many there are",
         bit(Verb::report) | bit(Verb::diff), set_extent<Extent::all>},
        {"--listing", "", "Output", "Add the annotated machine code", bit(Verb::sass),
         [](Options& o, Value /*unused*/) { o.listing = true; }},

        {"--static", "", "Tools", "Start no other program",
         readers & ~(bit(Verb::tune) | bit(Verb::sass)),
         [](Options& o, Value /*unused*/) { o.gather.tools.forbidden = true; }},
        {"--require-ptxas", "", "Tools",
         "Exit 2 unless ptxas measures all PTX, that inside binaries too",
         readers & ~bit(Verb::gpus),
         [](Options& o, Value /*unused*/) { o.gather.tools.require_ptxas = true; }},
        {"--ptxas", "FILE", "Tools", "The ptxas to run", tool_users,
         [](Options& o, Value v) { o.gather.tools.ptxas = v; }},
        {"--ptxas-option", "OPT", "Tools", "An option for ptxas; also -Xptxas OPT", readers,
         add_ptxas_options, true},
        {"--nvcc", "FILE", "Tools", "The nvcc to run; flags for .cu files follow --", tool_users,
         [](Options& o, Value v) { o.gather.tools.nvcc = v; }},
        {"--nvdisasm", "FILE", "Tools", "The nvdisasm to run", bit(Verb::sass) | bit(Verb::doctor),
         [](Options& o, Value v) { o.gather.tools.nvdisasm = v; }},
        {"-j,--jobs", "N", "Tools",
         "Threads and tools to run at once; by default one per processor", readers,
         [](Options& o, Value v) {
           o.gather.tools.jobs =
               static_cast<unsigned>(std::min<std::uint64_t>(require_count(v, 1), most_jobs));
         }},
        {"--timeout", "SECONDS", "Tools", "The time limit for each tool run; 600 by default",
         tool_users, set_time_limit},
        {"--no-cache", "", "Tools", "Neither read nor write cached ptxas results", readers,
         [](Options& o, Value /*unused*/) { o.gather.tools.use_cache = false; }},
    });

constexpr auto verb_rows = std::to_array<VerbInfo>({
    {Verb::report, "", "INPUT...", "Each kernel's memory, predicted beside measured"},
    {Verb::explain, "explain", "INPUT...", "Every byte, and what each figure means"},
    {Verb::diff, "diff", "OLD NEW", "What changed between two inputs or saved reports"},
    {Verb::occupancy, "occupancy", "[INPUT...]", "Whether it launches, and what limits occupancy"},
    {Verb::tune, "tune", "INPUT...", "Register caps worth trying"},
    {Verb::sass, "sass", "INPUT...", "Spills, live registers and instructions, by line"},
    {Verb::lint, "lint", "INPUT...", "Memory mistakes that the compiler lets through"},
    {Verb::gpus, "gpus", "INPUT...", "Which GPUs and drivers can run it"},
    {Verb::doctor, "doctor", "", "The tools that ptxres finds"},
    {Verb::schema, "schema", "", "The JSON Schema of its output"},
    {Verb::generate, "generate", "man|bash|zsh", "The manual page, or shell completions"},
});

} // namespace

std::span<const OptionInfo> option_table() { return option_rows; }
std::span<const VerbInfo> verb_table() { return verb_rows; }

std::vector<std::string> formats_of(Verb verb) {
  if (verb == Verb::gpus) {
    return {"text", "json", "markdown", "html"};
  }
  const bool takes_all = verb == Verb::report || verb == Verb::lint || verb == Verb::explain;
  const Format last = takes_all ? Format::html : verb == Verb::diff ? Format::junit : Format::json;
  return {format_names.begin(), format_names.begin() + static_cast<std::ptrdiff_t>(last) + 1};
}

} // namespace ptxres
