#pragma once

#include "ptxres/support/buffer.h"
#include "ptxres/support/platform/descriptor.h"
#include "ptxres/support/platform/output.h"

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

/// What `posix` and `windows` each supply to the platform's common files. Those that can fail set
/// errno.
namespace ptxres {

/// `-` is standard input.
Descriptor open_for_reading(const std::string& path);

enum class Creation : std::uint8_t { never, exclusive, truncating };
Descriptor open_for_writing(const std::string& path, Creation creation);

/// Nothing for anything but a regular file.
std::optional<std::uint64_t> regular_size(const Descriptor& file);
/// Nothing if it is better read.
std::optional<Buffer> map_file(const Descriptor& file, std::size_t size);
/// Whether it is something, such as a device or a pipe, that is written to but never replaced.
bool is_special_file(const std::string& path);
/// Waits until the file's bytes are on the disk.
bool flush_to_disk(const Descriptor& file);

Screen screen_of(int descriptor);

/// Makes a new temporary folder that only this user can enter. Throws if it cannot.
std::string make_private_folder();

/// Has `clean_up` called, on a thread of its own, before an interruption ends the program.
void watch_for_interruption(std::function<void()> clean_up);

/// A child process with all of its own: a process group's leader, or a job's handle.
using Child = std::intptr_t;
/// Kills what is left of it, and returns how it ended, in the system's own encoding.
int stop_child(Child child);

/// From the common files: calls `spawn`, and stops its child if the program is interrupted.
Child track_child(const std::function<Child()>& spawn);
/// Stops a tracked child.
int reap_child(Child child);

} // namespace ptxres
