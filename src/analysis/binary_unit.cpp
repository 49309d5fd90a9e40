#include "ptxres/analysis/units.h"
#include "ptxres/support/format.h"
#include "ptxres/toolchain/command_line.h"

#include <algorithm>

namespace ptxres {
namespace {

class FatbinReader {
public:
  FatbinReader(const BinaryUnit& unit, const UnitContext& context, Analysis& out)
      : unit_(&unit), context_(&context), out_(&out) {}

  void read() {
    const std::vector<Image>& images = unit_->fatbin.images;
    std::map<std::pair<ImageKind, std::string>, const Image*> by_arch;
    for (const Image& image : images) {
      by_arch.emplace(std::pair(image.kind, to_string(image.arch)), &image);
    }
    const auto find = [&](ImageKind kind, Arch arch) {
      const auto found = by_arch.find({kind, to_string(arch)});
      return found == by_arch.end() ? nullptr : found->second;
    };
    for (const Image& image : images) {
      // A bare cubin has no entry header, so its architecture shows only once it is read.
      if (image.arch.number != 0 && !selects_arch(*context_->options, image.arch)) {
        continue;
      }
      if (image.kind == ImageKind::cubin) {
        add(&image, find(ImageKind::ptx, image.arch));
      } else if (find(ImageKind::cubin, image.arch) != nullptr) {
        continue;
      } else if (image.kind == ImageKind::ptx) {
        add(nullptr, &image);
      } else {
        out_->report.findings.push_back(
            {.rule = Rule::not_measurable,
             .message = formatted("{}LTO IR for {} is not measurable until the device link",
                                  prefix(), to_string(image.arch)),
             .location = {.file = unit_->path}});
      }
    }
    release_pages(unit_->file.part(unit_->fatbin.whole.bytes()));
  }

private:
  [[nodiscard]] std::string prefix() const {
    return unit_->member.empty() ? "" : unit_->member + ": ";
  }

  /// Damage to one image costs only that image.
  template <typename Read> bool guarded(const Image& image, const Read& read) {
    try {
      read();
      return true;
    } catch (const Error& error) {
      Finding finding = finding_of(error, unit_->path);
      finding.message = formatted("{}the {}{} at offset {}: {}", prefix(),
                                  image.arch.number == 0 ? "" : to_string(image.arch) + ' ',
                                  image.kind == ImageKind::ptx ? "PTX" : "cubin",
                                  image.stored.origin(), finding.message);
      out_->report.findings.push_back(std::move(finding));
      return false;
    }
  }

  void add(const Image* cubin, const Image* text) {
    const AnalysisOptions& options = *context_->options;
    const Image& first = cubin != nullptr ? *cubin : *text;
    ModuleFacts facts{.info = {.path = unit_->path, .member = unit_->member, .arch = first.arch},
                      .triton = unit_->triton};
    const bool measured =
        cubin != nullptr && guarded(*cubin, [&] {
          take_cubin(facts, unpack(*cubin, unit_->file),
                     cubin->compression == Compression::none ? cubin->stored.origin() : 0);
        });
    if (measured && !selects_arch(options, facts.info.arch.value_or(first.arch))) {
      return;
    }
    std::optional<ParsedPtx> ptx;
    const bool added =
        text != nullptr && guarded(*text, [&] {
          ptx.emplace(formatted("{}[{}{} PTX]", unit_->path, prefix(), to_string(text->arch)),
                      unpack(*text, unit_->file), options);
          ModuleFacts both = facts;
          both.ptx = &*ptx;
          both.ptxas_options = split_command(text->options);
          if (unit_->fatbin.relocatable) {
            both.ptxas_options.emplace_back("--compile-only");
          }
          if (!measured && options.tools.require_ptxas) {
            // Recorded options come from the file, so only those that shape the code are passed on.
            both.ptxas_options = code_shaping_options(both.ptxas_options);
            std::ranges::copy(options.tools.ptxas_options, std::back_inserter(both.ptxas_options));
            measure_with_ptxas(both, *context_, *out_);
          }
          add_module(std::move(both), *context_, *out_);
        });
    if (measured && !added) {
      add_module(std::move(facts), *context_, *out_);
    }
  }

  const BinaryUnit* unit_;
  const UnitContext* context_;
  Analysis* out_;
};

} // namespace

void analyse_unit(const BinaryUnit& unit, const UnitContext& context, Analysis& out) {
  FatbinReader(unit, context, out).read();
}

} // namespace ptxres
