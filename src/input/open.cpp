#include "ptxres/input/open.h"

#include "ptxres/input/member.h"
#include "ptxres/support/encoding.h"
#include "ptxres/support/format.h"
#include "ptxres/support/limits.h"
#include "ptxres/support/path.h"
#include "ptxres/support/sequence.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

namespace ptxres {
namespace {

namespace fs = std::filesystem;

Candidate examine(const Member& member) {
  constexpr std::size_t head_bytes = 65536;
  Candidate candidate{.member = member};
  std::error_code failure;
  if (member.provenance == Provenance::contained) {
    candidate.head = member.bytes.bytes().substr(0, head_bytes);
  } else if (member.origin.path != "-" && fs::is_directory(member.origin.path, failure)) {
    candidate.is_directory = true;
  } else {
    candidate.file = std::make_shared<InputFile>(member.origin.path);
    candidate.head = candidate.file->head();
    candidate.member.origin.path = input_name(member.origin.path);
  }
  candidate.text = Decoder(candidate.head).decode(candidate.head);
  return candidate;
}

Opened open_member(const Member& member, const OpenOptions& options) {
  try {
    if (member.depth > limits::container_depth) {
      throw Error(formatted("containers are nested more than {} deep", limits::container_depth));
    }
    const Candidate candidate = examine(member);
    return recognise(candidate).open(candidate, options);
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

/// Drains the work list that starts with `first`, depth first. `claims` outlasts one input.
Inventory open_input(const Member& first, const OpenOptions& options,
                     std::set<std::string>& claims) {
  const std::string& path = first.origin.path;
  Inventory inventory;
  bool repeats = false;
  const auto is_first_to = [&](const std::string& claim) {
    const bool is_first = claim.empty() || claims.insert(claim).second;
    repeats |= !is_first;
    return is_first;
  };
  for (std::vector<Member> pending{first}; !pending.empty();) {
    const Member member = std::move(pending.back());
    pending.pop_back();
    // Links are followed, but each file and folder is visited once, so a loop ends.
    std::error_code failure;
    if (member.provenance == Provenance::found &&
        !is_first_to(fs::canonical(member.origin.path, failure))) {
      continue;
    }
    if (Opened opened = open_member(member, options); is_first_to(opened.claim)) {
      append_moving(inventory.units, std::move(opened.units));
      append_moving(inventory.files, std::move(opened.files));
      std::move(opened.members.rbegin(), opened.members.rend(), std::back_inserter(pending));
    }
  }
  if (std::error_code failure;
      inventory.units.empty() && !repeats && !fs::is_directory(path, failure)) {
    inventory.units.emplace_back(Finding{.rule = Rule::no_device_code,
                                         .message = "it holds no device code",
                                         .location = {.file = input_name(path)}});
  }
  return {without_bombs(std::move(inventory.units)), std::move(inventory.files)};
}

} // namespace

std::string member_prefix(const Origin& origin) {
  return origin.member.empty() ? "" : "member " + origin.member + ": ";
}

Inventory open_members(const std::vector<Member>& members, const OpenOptions& options) {
  Inventory whole;
  std::set<std::string> claims;
  for (const Member& member : members) {
    Inventory part = open_input(member, options, claims);
    whole.files.push_back(member.origin.path);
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
