#pragma once

#include <array>
#include <string_view>

/// What the fuzzers drive. Each takes any bytes through a reader and on through the renderers, and
/// may end only by returning. The tests replay the inputs that once broke one.
namespace ptxres::fuzz {

void ptx(std::string_view bytes);
void log(std::string_view bytes);
void binary(std::string_view bytes);
void host(std::string_view bytes);
void container(std::string_view bytes);
void paste(std::string_view bytes);
void report(std::string_view bytes);
void profile(std::string_view bytes);
void budget(std::string_view bytes);

struct Target {
  std::string_view name;
  void (*run)(std::string_view);
};

inline constexpr std::array<Target, 9> targets{{{"ptx", ptx},
                                                {"log", log},
                                                {"binary", binary},
                                                {"host", host},
                                                {"container", container},
                                                {"paste", paste},
                                                {"report", report},
                                                {"profile", profile},
                                                {"budget", budget}}};

} // namespace ptxres::fuzz
