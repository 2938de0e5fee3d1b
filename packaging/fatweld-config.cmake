# find_package(fatweld) gives:
#
#   fatweld_enable(TARGET [--OPTION=VALUE...])
#       Compiles the target's Fortran through `fatweld compile`, and links it through fatweld.
#       Call it for static and object libraries too. The options are fatweld's device options.
#
#   fatweld::fatweld, the library, and FATWELD_EXECUTABLE.

get_filename_component(_fatweld_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." REALPATH)
set(FATWELD_EXECUTABLE "${_fatweld_prefix}/bin/fatweld")
set_property(GLOBAL PROPERTY FATWELD_PREFIX "${_fatweld_prefix}")

if(NOT TARGET fatweld::fatweld)
  add_library(fatweld::fatweld SHARED IMPORTED)
  set_target_properties(fatweld::fatweld PROPERTIES
    IMPORTED_LOCATION "${_fatweld_prefix}/lib/libfatweld.so.0"
    INTERFACE_INCLUDE_DIRECTORIES "${_fatweld_prefix}/include")
endif()

function(fatweld_enable target)
  get_property(prefix GLOBAL PROPERTY FATWELD_PREFIX)
  get_target_property(launcher ${target} Fortran_COMPILER_LAUNCHER)
  if(launcher)
    message(WARNING "${target} already has a Fortran launcher, so its type-bound calls will not work on the device")
  else()
    set_property(TARGET ${target} PROPERTY Fortran_COMPILER_LAUNCHER "${prefix}/bin/fatweld" compile ${ARGN})
  endif()
  target_include_directories(${target} SYSTEM PRIVATE "${prefix}/include")

  get_target_property(type ${target} TYPE)
  if(NOT type MATCHES "STATIC|OBJECT")
    # -B is the one spelling that flang, clang and gcc all take.
    list(TRANSFORM ARGN REPLACE "^--" "-Wl,--fatweld-")
    target_link_options(${target} PRIVATE "-B${prefix}/libexec/fatweld/ld" ${ARGN})
  endif()
endfunction()
