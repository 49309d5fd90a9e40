#pragma once

#include "ptxres/model/launch_record.h"
#include "ptxres/support/buffer.h"
#include "ptxres/support/byte_view.h"
#include "ptxres/target/occupancy.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

/// The launches that a file's host code makes. Other layers include only this header.
namespace ptxres::host {

/// A call that launches a kernel. A figure is absent unless it is the only one that can reach it.
struct Site {
  /// Mangled. Absent if the file has no symbol for it.
  std::optional<std::string> function;
  /// As a disassembler shows it; in an object, that is the offset in the function's section.
  std::uint64_t address = 0;
  std::optional<Block> block;
  std::optional<std::uint64_t> dynamic_shared_bytes;
  /// The blocks in a cluster, or 0 if the launch asks for no cluster.
  std::optional<std::uint64_t> cluster;

  bool operator==(const Site&) const = default;
};

using Gap = LaunchGap;

struct KernelLaunches {
  /// Mangled.
  std::string name;
  /// The `Fatbin::whole.origin()` of the fatbin that registers it. Absent if that is not known, as
  /// after a device link: the entry then bears on every kernel of its name.
  std::optional<std::uint64_t> fatbin_offset;
  /// In the order of their addresses.
  std::vector<Site> sites;
  Gap gap = Gap::no_site;
  /// The largest dynamic size that it opts in to, or 0 if it never does. Absent if a size is not a
  /// constant, or if unread code or an unread attribute could allow a large one.
  std::optional<std::uint64_t> opt_in_bytes;
  /// False only if every launch follows an opt-in, which replaces the default 48 KiB.
  bool default_limit_may_apply = true;

  /// Whether no other host code can launch it. The device still may: its cubin tells.
  [[nodiscard]] bool complete() const { return gap == Gap::none; }
};

enum class Reading : std::uint8_t {
  read,
  /// It is not a 64-bit ELF file for x86-64.
  other_machine,
  /// It is damaged, or nothing tells where its functions are.
  not_followed,
};

struct FileLaunches {
  Reading reading = Reading::read;
  /// One for each registration that was found, so a name can repeat. Nothing is known of a kernel
  /// that is not here.
  std::vector<KernelLaunches> kernels;
};

/// Reads a program, a shared library or an object. It does not throw for any content, and calls
/// share nothing, so they may run in parallel. If `bytes` is a part of a mapped `file`, pages are
/// given back as they are searched.
FileLaunches read_launches(ByteView bytes, const Buffer& file = {});

} // namespace ptxres::host
