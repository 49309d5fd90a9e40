# Gives ptxres_libraries the releases that are named here, built from source. Only the parts that
# ptxres calls are compiled, so the program needs nothing but the C library.

include(${CMAKE_CURRENT_LIST_DIR}/pin.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/zydis.cmake)

pin(CLI11 c/cli11/cli11_2.4.1+ds.orig.tar.xz
    0b8fbf2398875f15f30a675c7f412123a2aaa38df2863e991de72004fd5f1292
    NOTICE LICENSE HEADERS include)
pin(fmt f/fmtlib/fmtlib_10.1.1+ds1.orig.tar.gz
    7000f214d2628f04174822f8048c573f1608194408d7931121595a03f1c18a17
    NOTICE LICENSE.rst HEADERS include)
pin(nlohmann/json n/nlohmann-json3/nlohmann-json3_3.11.3.orig.tar.gz
    0d8ef5af7f9794e3263480193c491549b2ba6cc74bb018906202ada498a79406
    NOTICE LICENSE.MIT HEADERS include)
pin(toml++ t/tomlplusplus/libtomlplusplus-dev_3.3.0+ds-1_amd64.deb
    2779cce0001466dcf60eb6262ff68a888d49f9e30aee80c499d1d4f6f9f6e12e
    NOTICE share/doc/libtomlplusplus-dev/copyright HEADERS include)
pin(xxHash x/xxhash/xxhash_0.8.3.orig.tar.gz
    aae608dfe8213dfd05d909a57718ef82f30722c392344583d3f39050c7f29a80
    NOTICE LICENSE HEADERS .)
pin(libzstd libz/libzstd/libzstd_1.5.7+dfsg.orig.tar.xz
    0c092ef267edce57ba7f3f2645c861f72eaf5e76273c6c3632869423464b90a5
    NOTICE LICENSE HEADERS lib SOURCES lib/common/*.c lib/decompress/*.c DEFINE ZSTD_DISABLE_ASM)
pin(liblz4 l/lz4/lz4_1.10.0.orig.tar.gz
    537512904744b35e232912055ccf8ec66d768639ff3abe5788d90d792ec5f48b
    NOTICE lib/LICENSE HEADERS lib SOURCES lib/lz4.c)
pin("zlib (libz)" z/zlib/zlib_1.3.dfsg+really1.3.1.orig.tar.gz
    60dd315c07f616887caa029408308a018ace66e3d142726a97db164b3b8f69fb
    NOTICE LICENSE HEADERS . SOURCES adler32.c crc32.c inffast.c inflate.c inftrees.c zutil.c)
pin(libutf8proc u/utf8proc/utf8proc_2.9.0.orig.tar.gz
    18c1626e9fc5a2e192311e36b3010bfc698078f692888940f1fa150547abb0c1
    NOTICE LICENSE.md HEADERS . SOURCES utf8proc.c)
# Names are stored and matched, so this stays at the release that Debian 12 has. Its notice opens its source.
pin("libiberty's demangler" libi/libiberty/libiberty_20230104.orig.tar.xz
    f0c873589b983a2e82287d1beea3b230959803121ede290154d44008984013ef
    NOTICE libiberty/cp-demangle.c HEADERS include SOURCES libiberty/cp-demangle.c
    DEFINE HAVE_STDLIB_H HAVE_STRING_H HAVE_LIMITS_H HAVE_DECL_BASENAME)

set(archive_parts
  acl check_magic cryptor entry entry_sparse entry_xattr hmac options ppmd8 random rb read
  read_add_passphrase read_open_memory read_set_options read_support_format_tar read_support_format_zip
  string string_sprintf util virtual windows)
list(TRANSFORM archive_parts REPLACE "(.+)" "libarchive/archive_\\1.c")
pin(libarchive liba/libarchive/libarchive_3.7.4.orig.tar.xz
    f887755c434a736a609cbd28d87ddbfbe9d6a3bb5b703c22c02f6af80a802735
    NOTICE COPYING HEADERS libarchive SOURCES ${archive_parts}
    DEFINE "PLATFORM_CONFIG_H=\"${CMAKE_CURRENT_LIST_DIR}/libarchive_config.h\"")

target_compile_definitions(ptxres_pinned PUBLIC FMT_HEADER_ONLY LIBARCHIVE_STATIC UTF8PROC_STATIC)
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # From Clang 20 on, fmt 10's own check of format strings does not compile. GCC's builds still make it.
  target_compile_definitions(ptxres_pinned PUBLIC FMT_CONSTEVAL=)
endif()
