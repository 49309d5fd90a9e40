#include "ptxres/logs/run_time_errors.h"

#include "ptxres/policy/advice.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"
#include "ptxres/target/driver.h"

#include <algorithm>
#include <array>

namespace ptxres {
namespace {

struct RunTimeError {
  std::string_view text;
  /// The driver's name for it and the runtime's, less `CUDA_ERROR_` and `cudaError`.
  std::array<std::string_view, 2> names;
  /// Either is given. `explain` takes the rest of the line, and is empty if that has no figures.
  std::string_view cause;
  std::string (*explain)(std::string_view rest) = nullptr;
};

std::string no_room_for(std::uint64_t bytes) {
  return formatted("the kernel asks for {} bytes of dynamic shared memory, which with its static "
                   "bytes is more than this GPU gives a block; alone, {}; `ptxres occupancy FILE "
                   "--arch GPU --dynamic-smem {}` shows the sum",
                   bytes, where_shared_memory_fits(bytes), bytes);
}

/// TVM's and TileLang's: "180224 with error: invalid argument".
std::string explain_size(std::string_view rest) {
  const std::optional<std::uint64_t> bytes = consume_number(rest);
  return bytes ? no_room_for(*bytes) : "";
}

/// Warp's: "K kernel for N bytes, but maximum available is M".
std::string explain_configured_size(std::string_view rest) {
  return explain_size(after(rest, " kernel for "));
}

/// ptxas's, in a driver: "8.7; current version is '8.2'".
std::string explain_versions(std::string_view rest) {
  const std::optional<Version> wanted = parse_version(rest);
  const std::optional<Version> known = parse_version(after(rest, "version is '"));
  return wanted && known
             ? formatted("PTX ISA {} needs {}, and what read it here knows {}, as {} does; "
                         "update it, or build with that toolkit",
                         to_string(*wanted), describe_driver(driver_for_ptx(*wanted)),
                         to_string(*known), describe_driver(driver_for_ptx(*known)))
             : "";
}

constexpr std::string_view invalid_argument = "invalid argument";

constexpr auto run_time_errors = std::to_array<RunTimeError>({
    {"dynamic shared memory size to ", {}, "", explain_size},
    {"Failed to configure kernel dynamic shared memory", {}, "", explain_configured_size},
    {"Unsupported .version ", {}, "", explain_versions},
    {"no kernel image is available",
     {"NO_BINARY_FOR_GPU", "NoKernelImageForDevice"},
     "the program has no cubin for this GPU, and no PTX that its driver can compile; `ptxres gpus "
     "FILE` shows which GPUs a program, a library or a wheel has code for"},
    {"compiled with an unsupported toolchain",
     {"UNSUPPORTED_PTX_VERSION", "UnsupportedPtxVersion"},
     "the driver is older than the PTX that it must compile, so update it or add a cubin for this "
     "GPU; `ptxres gpus FILE --arch GPU --driver VERSION` names the oldest that will do"},
    {"named symbol not found",
     {"NOT_FOUND", "SymbolNotFound"},
     "a kernel or a variable is missing, which in a program built with -rdc means that it has no "
     "code for this GPU; `ptxres gpus FILE` shows whether it has"},
    {"a PTX JIT compilation failed",
     {"INVALID_PTX", "InvalidPtx"},
     "the driver could not compile the PTX, which may be for a newer GPU or over a limit; `ptxres "
     "FILE --arch GPU --require-ptxas` shows which"},
    {"too many resources requested for launch",
     {"LAUNCH_OUT_OF_RESOURCES", "LaunchOutOfResources"},
     "the block's threads need more registers than an SM has; `ptxres occupancy FILE --arch GPU "
     "--block N` gives the largest block that launches"},
    {"invalid configuration argument",
     {"", "InvalidConfiguration"},
     "the block has over 1024 threads, or the grid is empty or too large; `ptxres occupancy FILE "
     "--arch GPU --block N` checks the block"},
    {invalid_argument,
     {"INVALID_VALUE", "InvalidValue"},
     "some argument is wrong; for a launch, that is a block over 1024 threads or its launch "
     "bounds, an empty grid, or shared memory over 48 KiB without the opt-in or over the limit "
     "with it; "
     "`ptxres occupancy FILE --arch GPU --block N --dynamic-smem SIZE` checks the launch"},
});

/// Compilers and other programs say "invalid argument" too.
bool may_be_from_cuda(std::string_view line) {
  return trim(line) == invalid_argument ||
         (contains_any(lower_case(line), {"cuda", "gpu"}) && !contains(line, "invalid argument '"));
}

/// The word that follows `lead`; empty if there is none.
std::string_view word_after(std::string_view line, std::string_view lead) {
  const std::string_view rest = contains(line, lead) ? after(line, lead) : "";
  return {rest.begin(), std::ranges::find_if_not(rest, is_word)};
}

} // namespace

std::optional<Finding> run_time_error_in(std::string_view line) {
  const std::string_view name =
      word_after(line, contains(line, "cudaError") ? "cudaError" : "CUDA_ERROR_");
  for (const RunTimeError& error : run_time_errors) {
    if ((contains(line, error.text) &&
         (error.text != invalid_argument || may_be_from_cuda(line))) ||
        (!name.empty() && std::ranges::count(error.names, name) != 0)) {
      std::string cause = error.explain != nullptr ? error.explain(after(line, error.text))
                                                   : std::string(error.cause);
      if (!cause.empty()) {
        return Finding{.rule = Rule::run_time_error, .message = std::move(cause)};
      }
    }
  }
  return std::nullopt;
}

} // namespace ptxres
