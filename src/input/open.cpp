#include "ptxres/input/open.h"

#include "ptxres/input/formats.h"
#include "ptxres/input/siblings.h"
#include "ptxres/policy/selection.h"
#include "ptxres/support/encoding.h"
#include "ptxres/support/format.h"
#include "ptxres/support/limits.h"
#include "ptxres/support/path.h"
#include "ptxres/support/sequence.h"

#include <algorithm>
#include <filesystem>
#include <map>

namespace ptxres {
namespace {

namespace fs = std::filesystem;

Candidate examine(const Member& member) {
  Candidate candidate{.member = member};
  const std::string& path = member.origin.path;
  std::error_code failure;
  if (member.provenance == Provenance::contained) {
    candidate.head = member.bytes.bytes().substr(0, head_bytes);
  } else if (!member.packed && path != "-" && fs::is_directory(path, failure)) {
    candidate.is_directory = true;
  } else {
    candidate.file = member.packed ? std::make_shared<InputFile>(path, member.packed->at(path))
                                   : std::make_shared<InputFile>(path);
    candidate.head = candidate.file->head();
    candidate.member.origin.path = input_name(path);
  }
  candidate.text = Decoder(candidate.head).decode(candidate.head);
  return candidate;
}

/// Whether `--source` takes the member, which lies under the input `root`.
bool is_picked(const Member& member, std::string_view root, const OpenOptions& options) {
  return member.is_chosen || options.source_globs.empty() ||
         std::ranges::any_of(options.source_globs, [&](const std::string& glob) {
           return matches_source(glob, member.origin, root);
         });
}

Opened open_member(Member member, std::string_view root, const OpenOptions& options) {
  try {
    if (member.depth > limits::container_depth) {
      throw Error(formatted("containers are nested more than {} deep", limits::container_depth));
    }
    member.is_chosen = is_picked(member, root, options);
    const Candidate candidate = examine(member);
    const Recogniser& format = recognise(candidate);
    if (!member.is_chosen && member.provenance != Provenance::named &&
        !format.ignores_source_globs) {
      return {};
    }
    Opened opened = format.open(candidate, options);
    for (Member& inner : opened.members) {
      inner.is_chosen |= member.is_chosen || !format.ignores_source_globs;
    }
    return opened;
  } catch (const Error& error) {
    Finding finding = finding_of(error, input_name(member.origin.path));
    finding.message.insert(0, member_prefix(member.origin));
    return {.units = {std::move(finding)}};
  }
}

/// Images that are each within the limits can still add up to hours of work.
std::vector<Unit> without_bombs(std::vector<Unit> units) {
  std::map<std::string, std::uint64_t> claimed;
  for (const Unit& unit : units) {
    if (const auto* const binary = std::get_if<BinaryUnit>(&unit)) {
      for (const Image& image : binary->fatbin.images) { // A larger one fails alone.
        claimed[binary->origin.path] += std::min(image.size, limits::decompressed_bytes);
      }
    }
  }
  for (Unit& unit : units) {
    const auto* const binary = std::get_if<BinaryUnit>(&unit);
    const std::uint64_t total = binary != nullptr ? claimed[binary->origin.path] : 0;
    if (total > 2 * limits::decompressed_bytes &&
        total / limits::compression_ratio > binary->file.bytes.size()) {
      unit =
          Finding{.message = formatted("its {} bytes claim to inflate to {}; the limit is {} to 1",
                                       binary->file.bytes.size(), total, limits::compression_ratio),
                  .location = {.file = binary->origin.path}};
    }
  }
  return units;
}

} // namespace

std::string member_prefix(const Origin& origin) {
  return origin.member.empty() ? "" : "member " + origin.member + ": ";
}

bool is_worth_inflating(const Member& member, std::string_view head) {
  const std::string& path = member.origin.path;
  Member start = member;
  start.packed = std::make_shared<const PackedFiles>(PackedFiles{{path, {head}}});
  return names_compiled_code(path) || !sibling_key(path).empty() ||
         recognise(examine(start)).open != open_unknown;
}

Inventory open_tree(const Member& first, std::string_view root, const OpenOptions& options,
                    std::set<std::string>& claims) {
  Inventory inventory;
  const auto is_first_to = [&](const std::string& claim) {
    const bool is_first = claim.empty() || claims.insert(claim).second;
    inventory.has_repeats |= !is_first;
    return is_first;
  };
  for (std::vector<Member> pending{first}; !pending.empty();) {
    const Member member = std::move(pending.back());
    pending.pop_back();
    // Links are followed, but each file and folder is visited once, so a loop ends.
    std::error_code failure;
    if (member.provenance == Provenance::found && !member.packed &&
        (is_picked(member, root, options) || fs::is_directory(member.origin.path, failure)) &&
        !is_first_to(fs::canonical(member.origin.path, failure).string())) {
      continue;
    }
    if (Opened opened = open_member(member, root, options); is_first_to(opened.claim)) {
      append_moving(inventory.units, std::move(opened.units));
      append_moving(inventory.files, std::move(opened.files));
      std::move(opened.members.rbegin(), opened.members.rend(), std::back_inserter(pending));
    }
  }
  inventory.units = without_bombs(std::move(inventory.units));
  return inventory;
}

Inventory open_members(const std::vector<Member>& members, const OpenOptions& options) {
  Inventory whole{.options = options};
  std::set<std::string> claims;
  for (const Member& member : members) {
    const std::string& path = member.origin.path;
    Inventory part = open_tree(member, path, options, claims);
    if (std::error_code failure; part.units.empty() && !part.has_repeats &&
                                 options.source_globs.empty() && !fs::is_directory(path, failure)) {
      part.units.emplace_back(Finding{.rule = Rule::no_device_code,
                                      .message = "it holds no device code",
                                      .location = {.file = input_name(path)}});
    }
    whole.files.push_back(path);
    append_moving(whole.units, std::move(part.units));
    append_moving(whole.files, std::move(part.files));
  }
  return whole;
}

Inventory open_inputs(std::span<const std::string> paths, const OpenOptions& options) {
  std::vector<Member> members;
  members.reserve(paths.size());
  for (const std::string& path : paths) {
    members.push_back({.origin = {path}});
  }
  return open_members(members, options);
}

} // namespace ptxres
