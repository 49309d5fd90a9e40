#include "ptxres/model/ledger.h"

#include "ptxres/names/demangle.h"
#include "ptxres/support/encoding.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres {
namespace {

/// nvcc names a parameter after its kernel.
std::string_view name_within_owner(const Slot& slot) {
  std::string_view name = slot.name;
  return !slot.owner.empty() && consume(name, slot.owner) && name.starts_with("_param_")
             ? name.substr(1)
             : slot.name;
}

std::string term_for(const Slot& slot) {
  constexpr std::size_t name_width = 48;
  const std::string name = elided_between_words(label_of(slot), name_width);
  if (slot.element_size > 1 && slot.element_size < slot.size) {
    return formatted("{} ({} x {} = {})", name, slot.size / slot.element_size, slot.element_size,
                     slot.size);
  }
  return formatted("{} ({})", name, slot.size);
}

} // namespace

std::uint64_t size_of(const Layout& layout) {
  return layout.empty() ? 0 : layout.back().offset + layout.back().size;
}

std::string label_of(const Slot& slot) {
  if (slot.kind != SlotKind::variable) {
    return std::string(slot_kind_names.at(static_cast<std::size_t>(slot.kind)));
  }
  return bare_name(name_within_owner(slot));
}

std::string stable_name_of(const Slot& slot) {
  // nvcc numbers local depots by their function's position in the file.
  return slot.name.starts_with("__local_depot") ? "__local_depot"
                                                : stable_name(name_within_owner(slot));
}

void set_inferred_figures(Figures& figures, std::span<const BlockSizes> sizes) {
  BlockSizes all = sizes.empty() ? BlockSizes() : sizes.front();
  for (const BlockSizes& one : sizes) {
    all.least = std::min(all.least, one.least);
    all.likely = all.likely && one.likely ? std::max(all.likely, one.likely) : std::nullopt;
    all.most = all.most && one.most ? std::max(all.most, one.most) : std::nullopt;
  }
  figures.set(Metric::dynamic_shared_min_bytes, all.least);
  figures.set(Metric::dynamic_shared_likely_bytes, all.likely);
  figures.set(Metric::dynamic_shared_max_bytes, all.most);
}

bool is_incidental(std::string_view name, std::uint64_t size) {
  return starts_with_any(name, {"$str", "__unnamed_", "_$_str", ".str", "__PRETTY_FUNCTION__",
                                "__func__", "assertMessage_", "assertFile_", "assertFunc_",
                                "printfFormat_", "printfPrefix_"}) ||
         (size == 1 && name.starts_with("_ZN"));
}

std::uint64_t data_bytes_of(const Layout& globals) {
  std::uint64_t bytes = 0;
  for (const Slot& slot : globals) {
    bytes +=
        slot.kind == SlotKind::variable && !is_incidental(slot.name, slot.size) ? slot.size : 0;
  }
  return bytes;
}

std::vector<const Slot*> largest_variables(const Layout& layout, std::size_t count) {
  std::vector<const Slot*> variables;
  for (const Slot& slot : layout) {
    if (slot.kind == SlotKind::variable) {
      variables.push_back(&slot);
    }
  }
  std::ranges::stable_sort(variables, std::greater(), &Slot::size);
  variables.resize(std::min(count, variables.size()));
  return variables;
}

std::string describe_sum(const Layout& layout) {
  constexpr std::size_t named_variables = 4;
  std::array<std::uint64_t, slot_kind_names.size()> rest{};
  for (const Slot& slot : layout) {
    rest.at(static_cast<std::size_t>(slot.kind)) += slot.size;
  }
  std::vector<std::string> terms;
  for (const Slot* slot : largest_variables(layout, named_variables)) {
    terms.push_back(term_for(*slot));
    rest.front() -= slot->size;
  }
  for (std::size_t kind = 0; kind < rest.size(); ++kind) {
    if (rest.at(kind) != 0) {
      terms.push_back(formatted("{} ({})", kind == 0 ? "other variables" : slot_kind_names.at(kind),
                                rest.at(kind)));
    }
  }
  return join(terms, " + ") + (terms.size() > 1 ? formatted(" = {}", size_of(layout)) : "");
}

} // namespace ptxres
