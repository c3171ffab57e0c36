find_package(absl REQUIRED)
find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(simdjson REQUIRED)
find_package(spdlog REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(clp REQUIRED IMPORTED_TARGET clp)
pkg_check_modules(highway REQUIRED IMPORTED_TARGET libhwy)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(protobuf REQUIRED IMPORTED_TARGET protobuf-lite)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-0.1)
if(BERTH_AGENT)
  find_library(hwloc hwloc REQUIRED)
endif()
# Debian describes cpp-httplib only to pkg-config, and conda-forge only to CMake.
find_package(httplib QUIET)
if(NOT httplib_FOUND)
  pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
  add_library(httplib::httplib ALIAS PkgConfig::httplib)
endif()

add_subdirectory(proto)

# One target for each layer. A layer may include those that it is ON, and what they are on; scripts/check_layers.py
# reads these lines and holds the includes to them.
#
# A file includes some 180,000 lines of other people's headers, so the presets compile each layer as one unit, and each
# subfolder that it keeps APART as another. Names in unnamed namespaces must therefore differ within a unit.
function(layer path)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "ONLY_IF" "ON;USES;APART")
  string(REPLACE / _ name ${path})
  if(layer_ONLY_IF AND NOT ${layer_ONLY_IF})
    add_library(berth_${name} INTERFACE)
    return()
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${path}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/(static_)?main\\.cc$")
  add_library(berth_${name} STATIC ${sources})
  set_target_properties(berth_${name} PROPERTIES UNITY_BUILD_MODE GROUP)
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${name})
  foreach(folder IN LISTS layer_APART)
    file(GLOB_RECURSE sources ${path}/${folder}/*.cc)
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${folder})
  endforeach()
  list(TRANSFORM layer_ON REPLACE / _)
  list(TRANSFORM layer_ON PREPEND berth_)
  target_include_directories(berth_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(berth_${name} PUBLIC ${layer_ON} ${layer_USES})
endfunction()

layer(base USES absl::flat_hash_map absl::hash absl::strings absl::time fmt::fmt nlohmann_json::nlohmann_json
      PkgConfig::highway)
layer(api ON base USES CURL::libcurl simdjson::simdjson)
layer(expr ON base)
layer(state ON api)
layer(framework ON state)
layer(scheduler ON framework)
layer(plugins ON framework expr USES OpenSSL::Crypto APART dtcl dynamic_resources trust)
target_link_libraries(berth_plugins PRIVATE berth_messages PkgConfig::re2)
layer(config ON plugins scheduler)
layer(sim ON config USES OpenSSL::Crypto APART admission autoscalers kueue)
target_link_libraries(berth_sim PRIVATE PkgConfig::re2)
layer(advice ON sim APART cost fixes lint rebalance simulation sizing)
target_link_libraries(berth_advice PRIVATE PkgConfig::clp)
layer(report ON advice APART explain)
layer(io/compose ON api)
layer(io/files ON io/compose USES PkgConfig::yaml Threads::Threads)
layer(operators ON io/files)
layer(io/http ON api USES OpenSSL::SSL httplib::httplib spdlog::spdlog Threads::Threads)
layer(io/kube ON io/http io/files USES PkgConfig::protobuf)
layer(io/prometheus ON io/kube plugins)
layer(io/prices ON io/prometheus USES PkgConfig::re2)
layer(apps/agent ON io/kube plugins USES berth_messages ${hwloc} PkgConfig::prometheus ONLY_IF BERTH_AGENT)
layer(apps/heal ON io/kube)
layer(apps/trust ON plugins)
layer(apps/webhook ON io/kube sim USES PkgConfig::prometheus)
layer(serve ON apps/heal config io/prometheus USES PkgConfig::prometheus APART peers)
layer(cli ON apps/agent apps/trust apps/webhook io/prices operators report serve USES CLI11::CLI11)

# SSSE3 adds nothing that the kernels use over the baseline, and each target costs compile time.
target_compile_definitions(berth_base PUBLIC HWY_DISABLED_TARGETS=HWY_SSSE3)
# Highway includes each of these files once for every instruction set, and CLI11 is as large as a layer.
set_source_files_properties(
  base/column_kernels.cc base/set_kernels.cc base/sum_kernels.cc
  plugins/balanced_allocation/balance_kernel.cc plugins/node_resources_fit/strategy.cc
  plugins/real_time_load_aware/load_curve.cc cli/command_line.cc
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_definitions(berth_cli PRIVATE BERTH_VERSION="${PROJECT_VERSION}" $<$<BOOL:${BERTH_AGENT}>:BERTH_AGENT>)

# Compiles a file into a layer: <generated/NAME.h> defines berth::generated::NAME, a string_view of its text.
function(embed layer name file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  configure_file(base/embedded_text.h.in embedded/${layer}/generated/${name}.h @ONLY)
  target_include_directories(berth_${layer} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded/${layer})
endfunction()

embed(io_files api_schema io/files/api_schema.json)  # From scripts/api_schema.py.
embed(io_kube protobuf_schema io/kube/protobuf_schema.json)  # From scripts/protobuf_schema.py.
embed(operators described_kinds operators/described/kinds.yaml)

# The web page, with its style and its scripts. Only a page that has charts gets their library.
foreach(part page.css dom.js blocks.js node_map.js node_details.js charts.js served.js main.js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/web/${part})
  string(MAKE_C_IDENTIFIER ${part} variable)
  file(READ report/web/${part} ${variable})
endforeach()
configure_file(report/web/page.html page.html @ONLY)
embed(report web_page ${CMAKE_CURRENT_BINARY_DIR}/page.html)
find_file(chart_library chart.min.js PATHS /usr ${CMAKE_PREFIX_PATH} ENV CMAKE_PREFIX_PATH
          PATH_SUFFIXES share/javascript/chart.js node_modules/chart.js/dist REQUIRED)
embed(report chart_library ${chart_library})

add_executable(berth cli/main.cc)
target_link_libraries(berth PRIVATE berth_cli)

# The same objects as one file that needs nothing of the system, for `make dist`. That links this folder to the libraries
# which Debian does not ship in such a form. See docs/releasing.md.
if(LINUX AND BERTH_AGENT)
  add_executable(berth-static EXCLUDE_FROM_ALL cli/static_main.cc)
  get_property(layers DIRECTORY PROPERTY BUILDSYSTEM_TARGETS)
  list(FILTER layers INCLUDE REGEX "^berth_")
  add_dependencies(berth-static berth_cli)
  list(TRANSFORM layers REPLACE ".+" "$<TARGET_FILE:\\0>")
  file(GLOB abseil /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/libabsl_*.a)
  target_include_directories(berth-static PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_directories(berth-static PRIVATE ${PROJECT_BINARY_DIR}/static-libraries)
  set_target_properties(berth-static PROPERTIES SKIP_BUILD_RPATH ON)
  target_link_options(berth-static PRIVATE -static-pie LINKER:--gc-sections LINKER:--dependency-file=berth-static.inputs)
  target_link_libraries(
    berth-static PRIVATE -Wl,--start-group ${layers} $<TARGET_FILE:berth_messages> ${abseil} -lblas -lbrotlicommon
    -lbrotlidec -lbrotlienc -lbz2 -lClp -lCoinUtils -lcrypto -lcurl -lfmt -lgfortran -llapack -lquadmath
    -lhttplib -lhwloc -lhwy -lnghttp2 -lprometheus-cpp-core -lprotobuf-lite -lre2 -lsimdjson
    -lspdlog -lssl -lyaml -lz -Wl,--end-group)
endif()
