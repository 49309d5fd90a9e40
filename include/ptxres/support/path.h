#pragma once

#include <string>
#include <string_view>

/// Paths as text. Nothing here looks at a disk.
namespace ptxres {

/// How messages and reports name an input: `<stdin>` for `-`.
std::string input_name(const std::string& path);

/// The last component of a path, with either kind of slash.
std::string_view file_name(std::string_view path);
/// The same, without Windows's `.exe`.
std::string_view program_name(std::string_view path);
std::string with_forward_slashes(std::string_view path);
/// On any system: `/a`, `C:/a` or `C:\a`.
bool is_absolute(std::string_view path);
/// What comes before the file's name and its separator.
std::string_view folder_of(std::string_view path);
/// Whether `path` ends in the lower-case `extension`, in any case.
bool has_extension(std::string_view path, std::string_view extension);

/// The end of a path with forward slashes: its last `count` components.
std::string_view last_components(std::string_view path, std::size_t count);

/// `path` from `folder`, if it lies inside it.
std::string path_from(std::string_view folder, std::string_view path);

} // namespace ptxres
