# Builds Zydis's decoder from source. It needs only the headers of Zycore.

include(${CMAKE_CURRENT_LIST_DIR}/pin.cmake)
pin(Zycore z/zycore-c/libzycore-dev_1.4.1-1_amd64.deb
    20daa9552e632c9a08443690c6933c34f2f63a8d2eb60125688823a20f7322c3
    NOTICE share/doc/libzycore-dev/copyright HEADERS include)
pin(Zydis z/zydis/zydis_4.0.0.orig.tar.gz
    e990107f80c62afc1deb51de230023a1098db801b8ea6bf483e296d45459e234
    NOTICE LICENSE HEADERS include src
    SOURCES src/Decoder.c src/DecoderData.c src/Register.c src/SharedData.c)
target_compile_definitions(ptxres_pinned PUBLIC ZYDIS_STATIC_BUILD ZYCORE_STATIC_BUILD)
