//! Generated targets, against the compilation database of the real CMake and nvcc.

use std::path::Path;

use fastrand::Rng;
use serde_json::Value;

use crate::cmake::{evaluate, real_cmake, tools};
use crate::cmake_programs::{fill, pick};
use crate::project::{Project, seeds};

/// Each `@` and letter is replaced: `T` a target that compiles, `L` any library, `S` a scope's keyword, `D` a macro,
/// `I` a folder, `O` an option, `A` architectures, `N` a standard, `B` a boolean and `G` a generator's condition.
const OF_FOLDER: &[&str] = &[
    "set(CMAKE_CUDA_ARCHITECTURES @A)",
    "set(CMAKE_CUDA_STANDARD @N)",
    "set(CMAKE_CXX_STANDARD @N)",
    "set(CMAKE_CUDA_STANDARD_REQUIRED @B)",
    "set(CMAKE_CXX_STANDARD_REQUIRED @B)",
    "set(CMAKE_CUDA_EXTENSIONS @B)",
    "set(CMAKE_CXX_EXTENSIONS @B)",
    "set(CMAKE_POSITION_INDEPENDENT_CODE @B)",
    "set(CMAKE_CUDA_SEPARABLE_COMPILATION @B)",
    "set(CMAKE_INCLUDE_CURRENT_DIR @B)",
    "set(CMAKE_CUDA_VISIBILITY_PRESET hidden)",
    "string(APPEND CMAKE_CUDA_FLAGS \" @O -D@D -Xptxas \\\"-v -O2\\\"\")",
    "string(APPEND CMAKE_CUDA_FLAGS_RELEASE \" @O\")",
    "set(CMAKE_CXX_FLAGS \"${CMAKE_CXX_FLAGS} -Wall\")",
    "include_directories(@I @I)",
    "include_directories(BEFORE @I @I)",
    "include_directories(SYSTEM @I)",
    "add_definitions(-D@D @O)",
    "remove_definitions(-D@D)",
    "add_compile_definitions(@D $<@G:@D>)",
    "add_compile_options(@O $<@G:@O>)",
    "set_source_files_properties(a.cu PROPERTIES COMPILE_DEFINITIONS @D COMPILE_FLAGS @O)",
    "set_property(SOURCE b.cu APPEND PROPERTY COMPILE_OPTIONS @O @O)",
    "set_source_files_properties(b.cpp PROPERTIES LANGUAGE CUDA INCLUDE_DIRECTORIES /own)",
    "set_property(DIRECTORY APPEND PROPERTY COMPILE_DEFINITIONS @D)",
    "if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 13)\nadd_definitions(-DNEW)\nendif()",
];
const OF_TARGETS: &[&str] = &[
    "target_link_libraries(#c @S @L)",
    "target_link_libraries(#c @S $<@G:@L> m)",
    "target_link_libraries(#b @S #a)",
    "target_link_libraries(#b @S #::imported)",
    "target_link_libraries(#a @S #i)",
    "target_link_libraries(#i INTERFACE #::imported)",
    "target_compile_definitions(@T @S @D -D@D @S $<@G:@D>)",
    "target_compile_definitions(#i INTERFACE @D $<IF:@G,@D,@D>)",
    "target_include_directories(@T @S @I @S @I)",
    "target_include_directories(@T BEFORE @S @I @I)",
    "target_include_directories(@T SYSTEM @S @I)",
    "target_include_directories(#i INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/inc> $<INSTALL_INTERFACE:x>)",
    "target_compile_options(@T @S @O @O \"SHELL:-Xptxas -v\")",
    "target_compile_options(@T @S $<@G:@O @O>)",
    "target_compile_options(#i INTERFACE \"$<@G:-Xcompiler=$<JOIN:-Wall;-Wextra,$<COMMA>>>\")",
    "target_compile_features(@T @S cuda_std_@N)",
    "target_compile_features(@T @S cxx_std_@N)",
    "target_sources(@T @S extra.cu)",
    "set_property(TARGET @T PROPERTY CUDA_ARCHITECTURES @A)",
    "set_target_properties(@T PROPERTIES CUDA_STANDARD @N CUDA_SEPARABLE_COMPILATION @B)",
    "set_target_properties(@T PROPERTIES COMPILE_FLAGS @O COMPILE_WARNING_AS_ERROR @B)",
    "set_target_properties(@T PROPERTIES DEFINE_SYMBOL MINE)",
    "target_compile_definitions(#c PRIVATE $<TARGET_PROPERTY:#i,INTERFACE_COMPILE_DEFINITIONS>)",
    "@F",
    "@F",
];
const TARGETS: &str = "add_library(#a @K a.cu a.cpp a.h)\nadd_library(#b @K b.cu b.cpp)\nadd_executable(#c c.cu c.c)
add_library(#i INTERFACE)\nadd_library(#::alias ALIAS #b)\nadd_library(#::imported INTERFACE IMPORTED)
set_target_properties(#::imported PROPERTIES INTERFACE_INCLUDE_DIRECTORIES /opt INTERFACE_COMPILE_DEFINITIONS IMPORTED)\n";
const CONDITIONS: &[&str] = &[
    "$<COMPILE_LANGUAGE:CUDA>",
    "$<CONFIG:release>",
    "$<BOOL:@B>",
    "$<NOT:@G>",
    "$<AND:@G,@G>",
    "$<OR:@G,$<PLATFORM_ID:Windows>>",
    "$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>",
    "$<CXX_COMPILER_ID:Clang,GNU>",
    "$<VERSION_LESS:$<CUDA_COMPILER_VERSION>,13>",
];

/// One folder, whose targets' names start with the seed.
fn folder(seed: u64) -> String {
    let mut random = Rng::with_seed(seed);
    let mut choose = |letter, depth| {
        let choices: &[&str] = match letter {
            'F' => OF_FOLDER,
            'X' => OF_TARGETS,
            'K' => &["", "STATIC", "SHARED", "OBJECT"],
            'T' => &["#a", "#b", "#c"],
            'L' => &["#a", "#b", "#i", "#::alias", "#::imported"],
            'S' => &["PUBLIC", "PRIVATE", "INTERFACE"],
            'D' => &["A", "B=1", "B=2", "c_d", "Z=x.y"],
            'I' => &["inc", "../up", "/opt", "${CMAKE_CURRENT_BINARY_DIR}", "${CMAKE_SOURCE_DIR}/top/"],
            'O' => &["-G", "-lineinfo", "--use_fast_math", "-w", "-O2"],
            'A' => &["75", "80-real 90-virtual", "90a", "all-major", "all", "OFF"],
            'N' => &["11", "14", "17", "20"],
            'B' => &["ON", "OFF"],
            _ if depth > 3 => &["1"],
            _ => CONDITIONS,
        };
        pick(&mut random, choices)
    };
    let policies = ["3.18", "3.24"][seed as usize % 2];
    let template =
        format!("cmake_minimum_required(VERSION {policies})\n{}{TARGETS}{}", "@F\n".repeat(5), "@X\n".repeat(12));
    let text = fill(&template, 0, &mut choose).replace('#', &format!("t{seed}"));
    // CMake refuses to link by the language of a compile.
    let is_allowed = |line: &&str| !(line.starts_with("target_link") && line.contains("COMPILE_LANG"));
    text.lines().filter(is_allowed).collect::<Vec<_>>().join("\n")
}

/// The words of a command in the database, without the compiler, the source and the output.
fn real_words(entry: &Value) -> String {
    let mut words = shlex::split(entry["command"].as_str().unwrap()).unwrap().into_iter().skip(1);
    let mut kept = Vec::new();
    while let Some(word) = words.next() {
        match word.as_str() {
            "-o" | "-c" => _ = words.next(),
            _ => kept.push(normal(&word)),
        }
    }
    kept.join(" ")
}

/// CMake leaves `..` in a folder.
fn normal(word: &str) -> String {
    match word.split_once("/../") {
        Some((before, after)) => format!("{}/{after}", before.rsplit_once('/').unwrap().0),
        None => word.to_owned(),
    }
}

/// `CUDACXX` chooses another nvcc than that of the tools.
#[test]
fn commands_are_those_of_the_real_database() {
    let nvcc = std::env::var_os("CUDACXX").map_or(tools().join("conda/bin/nvcc"), Into::into);
    let version = std::process::Command::new(&nvcc).arg("--version").output().unwrap().stdout;
    let version = String::from_utf8(version).unwrap();
    let release = version.split("release ").nth(1).unwrap().split(',').next().unwrap();

    let project = Project::with("");
    let mut top = "cmake_minimum_required(VERSION 3.24)\nproject(demo C CXX CUDA)\nset(CMAKE_BUILD_TYPE Release)\n\
        set(CMAKE_CUDA_USE_RESPONSE_FILE_FOR_INCLUDES 0)\nadd_definitions(-DTOP)\n"
        .to_owned();
    for seed in seeds(10) {
        top += &format!("add_subdirectory(s{seed})\n");
        project.write(&format!("s{seed}/CMakeLists.txt"), &folder(seed));
        for source in ["a.cu", "a.cpp", "a.h", "b.cu", "b.cpp", "c.cu", "c.c", "extra.cu"] {
            project.write(&format!("s{seed}/{source}"), "");
        }
    }
    let evaluation = &evaluate(&project, &top, release)[0];
    let mut cmake = real_cmake(&project);
    let output =
        cmake.args(["-B", "build", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]).env("CUDACXX", nvcc).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let database = std::fs::read(project.root().join("build/compile_commands.json")).unwrap();
    let database: Vec<Value> = serde_json::from_slice(&database).unwrap();

    let mut faults = Vec::new();
    for entry in &database {
        let source = Path::new(entry["file"].as_str().unwrap());
        let of_target = |target: &str| entry["output"].as_str().unwrap().contains(&format!("/{target}.dir/"));
        let ours = evaluation.commands.iter().find(|command| command.source == source && of_target(&command.target));
        let words =
            ours.iter().flat_map(|command| command.words.iter()).map(|word| word.text.as_deref().unwrap_or("…"));
        let (ours, real) = (words.collect::<Vec<_>>().join(" "), real_words(entry));
        if ours != real {
            let text = std::fs::read_to_string(source.with_file_name("CMakeLists.txt")).unwrap();
            faults.push(format!("{text}\n{}\nours {ours}\nreal {real}", entry["output"]));
        }
    }
    let shown: Vec<&String> = faults.iter().step_by(faults.len() / 8 + 1).collect();
    let shown = shown.iter().map(|fault| fault.as_str()).collect::<Vec<_>>().join("\n\n");
    assert!(faults.is_empty(), "{} of {} differ:\n{shown}", faults.len(), database.len());
    assert_eq!(evaluation.commands.len(), database.len());
    println!("{} commands agree", database.len());
}
