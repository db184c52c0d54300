//! The commands that run no other CMake code. Each returns `None` if it cannot make sense of its arguments.

pub mod arguments;
mod file;
mod legacy_cuda;
pub mod list;
mod math;
mod path;
mod probes;
pub mod project;
pub mod properties;
pub mod string;
pub mod targets;
pub mod variables;

use super::state::State;
use super::value::Value;

pub type Builtin = fn(&mut State, &[Value]) -> Option<()>;

/// Commands, of CMake and its modules, that change no compile and set nothing that one depends on.
const WITHOUT_EFFECT: &str = "add_dependencies add_link_options add_test build_command cmake_file_api \
    cmake_pop_check_state cmake_print_properties cmake_print_variables cmake_push_check_state cmake_reset_check_state \
    configure_file configure_package_config_file cpack_add_component cpack_add_component_group define_property \
    enable_testing export externalproject_add externalproject_add_step feature_summary add_feature_info \
    fetchcontent_declare find_package_message generate_export_header gtest_add_tests gtest_discover_tests \
    include_regular_expression install link_directories make_directory mark_as_advanced set_package_properties \
    set_tests_properties source_group target_link_directories target_link_options target_precompile_headers \
    variable_watch write_basic_package_version_file cuda_add_cublas_to_target cuda_add_cufft_to_target \
    cuda_build_clean_target";

pub fn named(name: &str) -> Option<Builtin> {
    Some(match name {
        "set" => variables::set,
        "unset" => variables::unset,
        "option" => variables::option,
        "list" => list::list,
        "string" => string::string,
        "math" => math::math,
        "separate_arguments" => arguments::separate,
        "cmake_parse_arguments" => arguments::parse,
        "file" => file::file,
        "aux_source_directory" => file::aux_source_directory,
        "get_filename_component" => path::get_filename_component,
        "cmake_path" => path::cmake_path,

        "project" => project::project,
        "enable_language" => project::enable_language,
        "check_language" => project::check_language,
        "cmake_minimum_required" => project::minimum_required,
        "cmake_policy" => project::policy,

        "add_library" => targets::add_library,
        "add_executable" => targets::add_executable,
        "pybind11_add_module" | "nanobind_add_module" | "python_add_library" | "python3_add_library" => {
            targets::add_python_module
        }
        "add_custom_target" => targets::add_custom_target,
        "add_custom_command" => targets::add_custom_command,
        "target_sources" => targets::sources,
        "target_link_libraries" => targets::link_libraries,
        "target_include_directories" => targets::include_directories,
        "target_compile_definitions" => targets::compile_definitions,
        "target_compile_options" => targets::compile_options,
        "target_compile_features" => targets::compile_features,

        "include_directories" => properties::include_directories,
        "add_definitions" => properties::add_definitions,
        "remove_definitions" => properties::remove_definitions,
        "add_compile_definitions" => |state, items| properties::add_to_folder(state, "COMPILE_DEFINITIONS", items),
        "add_compile_options" => |state, items| properties::add_to_folder(state, "COMPILE_OPTIONS", items),
        "link_libraries" => |state, items| properties::add_to_folder(state, "LINK_LIBRARIES", items),
        "set_property" => properties::set_property,
        "get_property" => properties::get_property,
        "set_target_properties" => |state, arguments| properties::set_several(state, "TARGET", arguments),
        "set_source_files_properties" => |state, arguments| properties::set_several(state, "SOURCE", arguments),
        "set_directory_properties" => |state, arguments| properties::set_several(state, "DIRECTORY", arguments),
        "get_target_property" => |state, arguments| properties::get_one(state, "TARGET", arguments),
        "get_source_file_property" => |state, arguments| properties::get_one(state, "SOURCE", arguments),
        "get_directory_property" => properties::get_directory_property,

        "cuda_add_library" => legacy_cuda::add_library,
        "cuda_add_executable" => legacy_cuda::add_executable,
        "cuda_compile" | "cuda_compile_ptx" | "cuda_compile_cubin" | "cuda_compile_fatbin" => legacy_cuda::compile,
        "cuda_wrap_srcs" => legacy_cuda::wrap_sources,
        "cuda_include_directories" => legacy_cuda::include_directories,
        "cuda_select_nvcc_arch_flags" => legacy_cuda::select_arch_flags,

        "execute_process" => probes::execute_process,
        "exec_program" => probes::exec_program,
        "try_compile" => probes::try_compile,
        "try_run" => probes::try_run,
        "find_library" => probes::find_library,
        "find_program" | "find_path" | "find_file" => probes::find,
        "find_package_handle_standard_args" => probes::handle_standard_args,
        "pkg_check_modules" | "pkg_search_module" => probes::pkg_config,
        "fetchcontent_makeavailable" | "fetchcontent_populate" | "fetchcontent_getproperties" => probes::fetch_content,
        "cmake_host_system_information" => probes::host_information,
        "get_cmake_property" | "get_test_property" | "site_name" | "processorcount" | "cuda_detect_installed_gpus" => {
            probes::unknown_result
        }
        _ if probes::is_check(name) => probes::check,
        _ if WITHOUT_EFFECT.split(' ').any(|known| known == name) => |_, _| Some(()),
        _ => return None,
    })
}

pub use probes::{downloads_cccl, unknown_command};
