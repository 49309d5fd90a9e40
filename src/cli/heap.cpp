// The program's allocator; tests and sanitized builds keep the standard one.
//
// A run on one file lasts milliseconds, and would spend a fifth of them in malloc and in page
// faults. So the main thread's first small blocks are cut in order from one huge page and never
// reused. Everything else comes from malloc.

#include <bit>
#include <cstdint>
#include <cstdlib>
#include <malloc.h>
#include <new>
#include <sys/mman.h>

namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20U;
constexpr std::size_t huge_page = 2 * mebibyte;
constexpr std::size_t arena_bytes = huge_page;
constexpr std::size_t largest_in_arena = arena_bytes / 8;
constexpr std::size_t alignment = __STDCPP_DEFAULT_NEW_ALIGNMENT__;

/// Set once, before there is a second thread.
constinit std::uintptr_t arena_start = 0;
constinit std::uintptr_t arena_end = 0;
/// What is left at the arena's end; always 0 on other threads.
constinit thread_local std::size_t bytes_left = 0;

/// Asks for huge pages wherever whole ones fit the block, and returns where the first starts.
std::uintptr_t prefer_huge_pages(void* block, std::size_t size) {
  const auto start = std::bit_cast<std::uintptr_t>(block);
  const std::uintptr_t first = (start + huge_page - 1) / huge_page * huge_page;
  const std::uintptr_t end = (start + size) / huge_page * huge_page;
  if (first < end) {
    madvise(std::bit_cast<void*>(first), end - first, MADV_HUGEPAGE);
  }
  return first;
}

[[gnu::constructor]] void prepare_heap() {
#ifdef M_TRIM_THRESHOLD
  // Large buffers come and go for each member of a library, and a fresh page costs a fault.
  mallopt(M_MMAP_THRESHOLD, 16 * mebibyte);
  mallopt(M_TRIM_THRESHOLD, 32 * mebibyte);
#endif
  constexpr std::size_t size = arena_bytes + huge_page;
  void* const pages =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages != MAP_FAILED) {
    arena_start = prefer_huge_pages(pages, size);
    arena_end = arena_start + arena_bytes;
    bytes_left = arena_bytes;
  }
}

} // namespace

void* operator new(std::size_t size) {
  if (size < bytes_left && size <= largest_in_arena) {
    void* const block = std::bit_cast<void*>(arena_end - bytes_left);
    bytes_left -= (size / alignment + 1) * alignment;
    return block;
  }
  void* const block = std::malloc(size == 0 ? 1 : size);
  if (block == nullptr) {
    throw std::bad_alloc();
  }
  prefer_huge_pages(block, size);
  return block;
}

void operator delete(void* block) noexcept {
  if (const auto address = std::bit_cast<std::uintptr_t>(block);
      address < arena_start || address >= arena_end) {
    std::free(block);
  }
}

void operator delete(void* block, std::size_t /*size*/) noexcept { operator delete(block); }
