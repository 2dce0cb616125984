pkg_check_modules(PROTOBUF_C IMPORTED_TARGET libprotobuf-c)
pf_require(PROTOBUF_C_FOUND protobuf-c)
find_program(PROTOC_C NAMES protoc protoc-c)
find_program(PROTOC_C_GENERATOR NAMES protoc-gen-c protoc-c)
pf_require(PROTOC_C protoc)
pf_require(PROTOC_C_GENERATOR "protobuf-c's compiler")
add_custom_command(
    OUTPUT program.pb-c.c program.pb-c.h
    COMMAND ${PROTOC_C} --proto_path=${CMAKE_CURRENT_SOURCE_DIR} --c_out=. program.proto
    DEPENDS program.proto)

add_library(legacy_messages STATIC ${CMAKE_CURRENT_BINARY_DIR}/program.pb-c.c)
target_include_directories(legacy_messages SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(legacy_messages PUBLIC PkgConfig::PROTOBUF_C)

pf_plugin(legacy_messages)
