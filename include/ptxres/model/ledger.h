#pragma once

#include "ptxres/model/metric.h"
#include "ptxres/support/error.h"
#include "ptxres/target/occupancy.h"

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

/// The predicted half of a report, which comes from PTX text alone.
namespace ptxres {

enum class SlotKind : std::uint8_t { variable, padding, rounding, system };
inline constexpr std::array<std::string_view, 4> slot_kind_names{"variable", "padding", "rounding",
                                                                 "system"};

/// One run of bytes in a memory space.
struct Slot {
  SlotKind kind = SlotKind::variable;
  bool referenced = true;
  /// The PTX line of the declaration.
  std::uint32_t line = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::uint64_t align = 1;
  std::uint64_t element_size = 0;
  std::string name;
  /// The function that declares it; empty at module scope.
  std::string owner;
  /// Why the kernel pays for it, where that is not plain.
  std::string reason;
  /// Its first use in the CUDA source, if the PTX has line information.
  Location source;
};

/// Slots with no gap and no overlap, from offset 0.
using Layout = std::vector<Slot>;

/// The name of the one slot that stands for the smaller variables of a long layout in a baseline.
inline constexpr std::string_view other_variables = "(others)";

std::uint64_t size_of(const Layout& layout);

/// What to call a slot in a sentence or a map: `tile`, `param_0`, `padding`.
std::string label_of(const Slot& slot);
/// A variable's name without the parts that change from build to build.
std::string stable_name_of(const Slot& slot);

/// Variables by falling size, at most `count`.
std::vector<const Slot*> largest_variables(const Layout& layout, std::size_t count);

/// The layout as a sum: "x (8704 x 4 = 34816) + p (8) + system (16) = 34840". Past the largest
/// few variables, the rest are one term.
std::string describe_sum(const Layout& layout);

/// A function that a kernel reaches, with what the PTX and the toolchain say of it.
struct Callee {
  std::string name;
  std::optional<std::uint64_t> local_bytes;
  std::optional<std::uint64_t> frame_bytes;
  std::optional<std::uint64_t> spill_store_bytes;
  std::optional<std::uint64_t> spill_load_bytes;
};

/// Why the likely size of dynamic shared memory is unknown.
enum class Unsettled : std::uint8_t { block, argument, unseen, tensor_map, too_long };
inline constexpr std::array<std::string_view, 5> unsettled_names{"block", "argument", "unseen",
                                                                 "tensor_map", "too_long"};

/// Raised by each change that can alter what is inferred.
inline constexpr std::uint64_t inference_version = 3;

/// The oldest version that finds no smaller size than this one does, for the same code.
inline constexpr std::uint64_t oldest_comparable_inference = 2;

/// The least, the likely and the most dynamic shared memory that one shape of block touches.
struct BlockSizes {
  /// Nothing if they hold for any block that the kernel allows.
  std::optional<Block> block;
  std::uint64_t least = 0;
  std::optional<std::uint64_t> likely;
  std::optional<std::uint64_t> most;
};

/// Sets the three inferred figures to what holds for all of `sizes`. With none, nothing is known.
void set_inferred_figures(Figures& figures, std::span<const BlockSizes> sizes);

/// What a kernel's addresses show of its dynamic shared memory.
struct Inference {
  std::uint64_t version = inference_version;
  /// For each block that it may turn out to have; in a row, for those that it has.
  std::vector<BlockSizes> sizes;
  /// Whether a launch may touch none of it, by returning early.
  bool is_conditional = false;
  std::optional<Unsettled> unsettled;
  /// The access that reaches furthest, and its instruction.
  Location furthest;
  std::string opcode;

  [[nodiscard]] bool knows_block() const { return !sizes.empty() && sizes.front().block; }
};

struct Ledger {
  Figures figures;
  /// The figures that are not exact.
  MetricSet estimates;
  Layout shared;
  Layout param;
  Layout local;
  /// The dynamic shared arrays that the kernel reaches.
  std::vector<std::string> dynamic_arrays;
  /// Only for a kernel that has dynamic shared memory, with or without such an array.
  std::optional<Inference> inference;
  /// The shared bytes that declaring the variables in a better order would save.
  std::uint64_t reorder_saving = 0;
  /// The 32-bit registers that the kernel's own body declares.
  std::uint64_t virtual_registers = 0;

  /// Why the stack has no bound; empty if it has one.
  std::string unbounded_stack;
  /// Whether it can call code of another file, which the device link will add.
  bool calls_other_file = false;
  bool spills_to_shared = false;
  bool allocates_tensor_memory = false;
  /// Whether `tensor_memory_columns` is only a lower bound.
  bool can_hold_more_columns = false;
  /// Only with `setmaxnreg`: one for each warpgroup, or none if they are unknown.
  std::optional<std::vector<RegisterShare>> register_shares;
};

/// Whether a global variable is one that nobody chose to spend: a string that the compiler made for
/// `assert` or `printf`, or an empty object of a header.
bool is_incidental(std::string_view name, std::uint64_t size);
/// The bytes of the other variables.
std::uint64_t data_bytes_of(const Layout& globals);

struct ModuleLedger {
  Layout constants;
  Layout globals;
  /// Module-scope shared variables that no code names, and that therefore cost nothing.
  std::vector<std::string> unused_shared;
};

} // namespace ptxres
