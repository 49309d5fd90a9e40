#include "ptxres/binary/archive.h"
#include "ptxres/binary/host.h"
#include "ptxres/binary/search.h"
#include "ptxres/input/formats.h"
#include "ptxres/input/siblings.h"

#include <filesystem>

namespace ptxres {
namespace {

/// The member with its bytes, which for a file are read now.
Member loaded(const Candidate& candidate) {
  Member member = candidate.member;
  if (candidate.file != nullptr) {
    member.file = candidate.file->read_all();
    member.bytes = ByteView(member.file.bytes);
  }
  return member;
}

Finding damage_in(const Origin& origin, const std::string& what) {
  return {.message = member_prefix(origin) + what, .location = {.file = origin.path}};
}

Opened units_of(const Member& member, DeviceCode code,
                const std::vector<Recording>& recordings = {},
                const std::shared_ptr<HostCode>& host = nullptr) {
  const Origin& origin = member.origin;
  Opened opened;
  for (const std::string& damage : code.damage) {
    opened.units.emplace_back(damage_in(origin, damage));
  }
  for (const std::string& unread : code.unread) {
    opened.units.emplace_back(
        Omission{.reason = member_prefix(origin) + unread, .location = {.file = origin.path}});
  }
  for (std::size_t i = 0; i < code.fatbins.size(); ++i) {
    opened.units.emplace_back(
        BinaryUnit{{origin.path, origin.member, code.fatbins.size() > 1 ? i + 1 : 0},
                   member.file,
                   std::move(code.fatbins[i]),
                   recordings,
                   host});
  }
  for (Fatbin& object : code.kept_objects) {
    opened.units.emplace_back(BinaryUnit{origin, member.file, std::move(object)});
  }
  opened.files = {origin.path};
  return opened;
}

Opened without_members(const Origin& origin, const Archive& archive) {
  Opened opened{.files = {origin.path}};
  if (!archive.damage.empty()) {
    opened.units.emplace_back(damage_in(origin, archive.damage));
  }
  return opened;
}

} // namespace

Opened open_archive(const Candidate& candidate, const OpenOptions& /*options*/) {
  const Member outer = loaded(candidate);
  const Archive archive = read_archive(outer.bytes);
  Opened opened = without_members(outer.origin, archive);
  const std::string prefix = outer.origin.member.empty() ? "" : outer.origin.member + '/';
  for (const ArchiveMember& member : archive.members) {
    opened.members.push_back({{outer.origin.path, prefix + member.name},
                              Provenance::contained,
                              outer.file,
                              member.content,
                              outer.depth + 1});
  }
  return opened;
}

Opened open_thin_archive(const Candidate& candidate, const OpenOptions& /*options*/) {
  namespace fs = std::filesystem;
  const Member outer = loaded(candidate);
  const Archive archive = read_archive(outer.bytes);
  Opened opened = without_members(outer.origin, archive);
  for (const ArchiveMember& member : archive.members) {
    const fs::path path =
        (fs::path(outer.origin.path).parent_path() / member.name).lexically_normal();
    if (std::error_code failure; fs::is_regular_file(path, failure)) {
      opened.members.push_back({.origin = {path.generic_string()},
                                .provenance = Provenance::found,
                                .depth = outer.depth + 1});
    } else {
      opened.units.emplace_back(
          damage_in({outer.origin.path, member.name}, "this thin archive names no such file"));
    }
  }
  return opened;
}

Opened open_cubin(const Candidate& candidate, const OpenOptions& /*options*/) {
  const Siblings siblings = siblings_of(candidate);
  if (!siblings.ptx.path.empty()) {
    Member ptx = candidate.member;
    ptx.origin.path = siblings.ptx.path;
    return {.members = {std::move(ptx)}};
  }
  const Member member = loaded(candidate);
  Opened opened = units_of(member, read_cubins(member.bytes, member.file), siblings.recordings);
  opened.files.push_back(siblings.metadata);
  opened.claim = siblings.claim;
  return opened;
}

Opened open_fatbin(const Candidate& candidate, const OpenOptions& /*options*/) {
  const Member member = loaded(candidate);
  return units_of(member, read_fatbins(member.bytes, false, member.file));
}

Opened open_host_file(const Candidate& candidate, const OpenOptions& /*options*/) {
  const Member member = loaded(candidate);
  return units_of(member, read_host_file(member.bytes, member.file), {},
                  std::make_shared<HostCode>(member.bytes, member.file));
}

Opened open_cupy_entry(const Candidate& candidate, const OpenOptions& /*options*/) {
  // The names of template instantiations can stand between the checksum and the cubin.
  const Member member = loaded(candidate);
  DeviceCode code = search_device_code(member.bytes, member.file);
  if (code.fatbins.empty()) {
    throw Error("no whole cubin follows the checksum of CuPy's cache");
  }
  return units_of(member, std::move(code));
}

Opened open_container(const Candidate& candidate, const OpenOptions& /*options*/) {
  const Member& member = candidate.member;
  const bool is_named = member.provenance == Provenance::named;

  return {.units = {ContainerUnit{member.origin.path, candidate.file->read_all(), is_named,
                                  member.depth, member.is_chosen}}};
}

Opened open_other_container(const Candidate& candidate, const OpenOptions& /*options*/) {
  const std::string reason = "ptxres reads zip, tar, gzip and zstd; unpack this file first";
  if (candidate.member.provenance == Provenance::named) {
    throw Error(reason);
  }
  return {.units = {Omission{.rule = candidate.member.packed ? Rule::not_measurable
                                                             : Rule::unopened_container,
                             .reason = reason,
                             .location = {.file = candidate.member.origin.path}}}};
}

} // namespace ptxres
