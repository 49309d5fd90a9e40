#include "ptxres/support/platform/file.h"

#include "ptxres/support/format.h"
#include "ptxres/support/limits.h"
#include "ptxres/support/platform/system.h"
#include "ptxres/support/text.h"

#include <array>
#include <bit>
#include <fcntl.h>
#include <filesystem>
#include <io.h>
#include <random>
#include <sys/stat.h>
#include <windows.h>

namespace ptxres {
namespace {

namespace fs = std::filesystem;

HANDLE handle_of(int descriptor) { return std::bit_cast<HANDLE>(_get_osfhandle(descriptor)); }

} // namespace

Descriptor open_for_reading(const std::string& path) {
  return Descriptor(
      path == "-" ? _dup(0) : _wopen(fs::path(path).c_str(), _O_RDONLY | _O_BINARY | _O_NOINHERIT));
}

Descriptor open_for_writing(const std::string& path, Creation creation) {
  const int flags = creation == Creation::never
                        ? 0
                        : _O_CREAT | (creation == Creation::exclusive ? _O_EXCL : _O_TRUNC);
  return Descriptor(_wopen(fs::path(path).c_str(), _O_WRONLY | _O_BINARY | _O_NOINHERIT | flags,
                           _S_IREAD | _S_IWRITE));
}

std::optional<std::uint64_t> regular_size(const Descriptor& file) {
  if (GetFileType(handle_of(file.number())) != FILE_TYPE_DISK) {
    return std::nullopt;
  }
  return static_cast<std::uint64_t>(_filelengthi64(file.number()));
}

std::optional<Buffer> map_file(const Descriptor& file, std::size_t size) {
  // A mapped file cannot be removed, and a tool's output must be.
  if (size < 64 * limits::mebibyte) {
    return std::nullopt;
  }
  const std::shared_ptr<void> mapping(
      CreateFileMappingW(handle_of(file.number()), nullptr, PAGE_READONLY, 0, 0, nullptr),
      CloseHandle);
  void* const pages = mapping ? MapViewOfFile(mapping.get(), FILE_MAP_READ, 0, 0, size) : nullptr;
  if (pages == nullptr) {
    return std::nullopt;
  }
  return Buffer{
      {static_cast<const char*>(pages), size}, std::shared_ptr<void>(pages, UnmapViewOfFile), true};
}

// Windows reads ahead in a mapped file, and takes its pages back, without being told.
void prefetch_pages(const Buffer& /*buffer*/) {}
void release_pages(const Buffer& /*buffer*/) {}

bool is_special_file(const std::string& path) {
  return is_one_of(lower_case(path), {"nul", "con"}) || starts_with_any(path, {"\\\\.\\", "//./"});
}

bool flush_to_disk(const Descriptor& file) { return _commit(file.number()) == 0; }

bool is_program(const std::string& path) {
  // A batch file would hand its arguments to a shell.
  std::error_code failure;
  return lower_case(path).ends_with(".exe") && fs::is_regular_file(path, failure);
}

Screen screen_of(int descriptor) {
  HANDLE console = handle_of(descriptor);
  DWORD mode = 0;
  CONSOLE_SCREEN_BUFFER_INFO info{};
  if (GetConsoleMode(console, &mode) == 0 || GetConsoleScreenBufferInfo(console, &info) == 0) {
    return {};
  }
  return {.is_terminal = true,
          .columns = static_cast<std::uint64_t>(info.srWindow.Right - info.srWindow.Left) + 1,
          .takes_escapes = SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0};
}

bool streams_are_one() {
  BY_HANDLE_FILE_INFORMATION out{};
  BY_HANDLE_FILE_INFORMATION error{};
  return (screen_of(1).is_terminal && screen_of(2).is_terminal) || handle_of(1) == handle_of(2) ||
         (GetFileType(handle_of(1)) == FILE_TYPE_DISK &&
          GetFileInformationByHandle(handle_of(1), &out) != 0 &&
          GetFileInformationByHandle(handle_of(2), &error) != 0 &&
          out.dwVolumeSerialNumber == error.dwVolumeSerialNumber &&
          out.nFileIndexHigh == error.nFileIndexHigh && out.nFileIndexLow == error.nFileIndexLow);
}

// The user's temporary folder is private already.
std::string make_private_folder() {
  std::error_code failure;
  const fs::path parent = fs::temp_directory_path(failure);
  std::random_device random;
  const std::string name = formatted("ptxres-{:08x}{:08x}", random(), random());
  if (failure || !fs::create_directory(parent / name, failure)) {
    throw Error(formatted("cannot create a temporary folder in {}: {}", parent.string(),
                          failure.message()));
  }
  // NVIDIA's tools open files through the old code page, which may lack letters of the user's name.
  std::array<wchar_t, MAX_PATH> plain{};
  const DWORD length = GetShortPathNameW(parent.c_str(), plain.data(), MAX_PATH);
  return ((length != 0 && length < MAX_PATH ? fs::path(plain.data()) : parent) / name)
      .generic_string();
}

} // namespace ptxres
