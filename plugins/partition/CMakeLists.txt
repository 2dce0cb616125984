# xxHash is used as a header only, so the plugin needs no library at run time.
find_path(XXHASH_INCLUDE_DIR xxhash.h)
pf_require(XXHASH_INCLUDE_DIR "xxHash 0.8 or later")
pf_plugin(PkgConfig::JANSSON)
target_include_directories(partition SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
