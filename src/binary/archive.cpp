#include "ptxres/binary/archive.h"

#include "ptxres/support/arithmetic.h"
#include "ptxres/support/text.h"

namespace ptxres {
namespace {

constexpr std::uint64_t member_header_bytes = 60;
constexpr std::size_t longest_name = 4096;

/// A long name is in GNU's table of names, or, for BSD, at the start of the content.
ArchiveMember member_of(std::string_view name, ByteView content, ByteView long_names) {
  if (std::string_view rest = name; consume(rest, "#1/") && parse_number(rest)) {
    const std::uint64_t length = parse_number(rest).value_or(0);
    return {
        std::string(before(content.bytes().substr(0, std::min(length, longest_name)), {"\0", 1})),
        content.from(length)};
  }
  if (std::string_view rest = name; consume(rest, "/") && parse_number(rest)) {
    name = long_names.from(parse_number(rest).value_or(0)).bytes().substr(0, longest_name);
    name = before(before(name, "\n"), {"\0", 1});
  }
  return {std::string(name.substr(0, name.size() - (name.ends_with('/') ? 1 : 0))), content};
}

} // namespace

Archive read_archive(ByteView bytes) {
  const bool thin = bytes.bytes().starts_with(thin_archive_magic);
  Archive archive;
  ByteView long_names;
  for (std::uint64_t at = archive_magic.size(); at < bytes.size();) {
    const std::string_view header = bytes.bytes().substr(at, member_header_bytes);
    const std::optional<std::uint64_t> claimed =
        header.size() == member_header_bytes && header.ends_with("`\n")
            ? parse_number(trim(header.substr(48, 10)))
            : std::nullopt;
    if (!claimed) {
      archive.damage =
          formatted("the archive member's header at offset {} is {}", bytes.origin() + at,
                    header.size() == member_header_bytes ? "corrupt" : "cut short");
      break;
    }
    const std::string_view name = trim(header.substr(0, 16));
    const bool is_table = is_one_of(name, {"/", "//", "/SYM64/", "/<ECSYMBOLS>/"});
    const std::uint64_t size = thin && !is_table ? 0 : *claimed;
    const ByteView rest = bytes.from(at + member_header_bytes);
    const ByteView content = rest.slice(0, std::min(size, rest.size()), "a member");
    ArchiveMember member = member_of(name, content, long_names);
    if (content.size() < size) {
      archive.damage =
          formatted("member {}: its content at offset {} needs {} bytes, but {} are left",
                    member.name, content.origin(), size, content.size());
    }
    if (name == "//") {
      long_names = content;
    } else if (!is_table && !member.name.starts_with("__.SYMDEF")) {
      archive.members.push_back(std::move(member));
    }
    at += member_header_bytes + round_up(size, 2);
  }
  return archive;
}

} // namespace ptxres
