//! Command lines as Windows writes them, and the flags of Microsoft's `cl.exe`.

use std::sync::LazyLock;

use regex::Regex;

/// Whether a command was written for Windows, going by the name of its program.
pub fn is_of_windows(command: &str) -> bool {
    let program = match command.trim_start().strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => command.split_whitespace().next(),
    };
    let program = program.unwrap_or_default().to_ascii_lowercase();
    let is_on_drive = matches!(program.as_bytes(), [b'a'..=b'z', b':', b'\\' | b'/', ..]);
    is_on_drive || program.ends_with(".exe")
}

/// As Microsoft's C runtime does it. Backslashes count only before a double quote, and a single quote is a letter.
pub fn split_as_windows(command: &str) -> Vec<String> {
    let (mut words, mut word): (Vec<String>, Option<String>) = Default::default();
    let (mut rest, mut is_quoted) = (command, false);
    while let Some(letter) = rest.chars().next() {
        let backslashes = rest.len() - rest.trim_start_matches('\\').len();
        let (text, length) = match letter {
            '\\' if rest[backslashes..].starts_with('"') => {
                let escaped = backslashes % 2;
                ("\\".repeat(backslashes / 2) + &"\"".repeat(escaped), backslashes + escaped)
            }
            '\\' => (rest[..backslashes].to_owned(), backslashes),
            '"' if is_quoted && rest.starts_with("\"\"") => ("\"".to_owned(), 2),
            '"' => {
                is_quoted = !is_quoted;
                (String::new(), 1)
            }
            ' ' | '\t' | '\r' | '\n' if !is_quoted => {
                words.extend(word.take());
                rest = &rest[1..];
                continue;
            }
            _ => (letter.to_string(), letter.len_utf8()),
        };
        word.get_or_insert_default().push_str(&text);
        rest = &rest[length..];
    }
    words.into_iter().chain(word).collect()
}

/// It changes what C++ cl.exe accepts, so a compile on Windows gets it too.
pub(super) fn is_passed_on(flag: &str) -> bool {
    static PASSED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^/(?:Zc:[A-Za-z_]{1,40}-?|permissive-?|utf-8|bigobj|openmp|EH[ascr-]{1,4}|GR-?|J)$")
            .expect("valid")
    });
    PASSED.is_match(flag)
}

/// The flag of GCC that says the same, without its value if that stands in the next word. cl.exe takes `-` for `/`.
pub(super) fn as_gcc(flag: &str) -> Option<String> {
    let flag = flag.strip_prefix(['/', '-'])?;
    let starts = [("external:I", "-isystem"), ("imsvc", "-isystem"), ("FI", "-include"), ("I", "-I"), ("U", "-U")];
    if let Some((start, name)) = starts.into_iter().find(|(start, _)| flag.starts_with(start)) {
        let value = &flag[start.len()..];
        return Some(format!("{name}{}{value}", if name == "-include" && !value.is_empty() { "=" } else { "" }));
    }
    match flag {
        "TP" => Some("-xc++".to_owned()),
        "TC" => Some("-xc".to_owned()),
        "std:c++latest" | "std:c++23preview" => Some("-std=c++23".to_owned()),
        // `#` may stand for the `=`.
        _ if flag.starts_with('D') && !flag.contains('=') => Some(format!("-{}", flag.replacen('#', "=", 1))),
        _ if flag.starts_with('D') => Some(format!("-{flag}")),
        _ => flag.strip_prefix("std:").map(|standard| format!("-std={standard}")),
    }
}

/// A command of cl.exe as one of GCC, word for word. Flags that say nothing of the code become empty.
pub(super) fn command_as_gcc(arguments: &[String]) -> Vec<String> {
    let mut is_value = false;
    let translate = |word: &String| {
        if std::mem::take(&mut is_value) || !word.starts_with(['/', '-']) {
            return word.clone();
        }
        let with_slash = format!("/{}", &word[1..]);
        let own = as_gcc(word).or_else(|| is_passed_on(&with_slash).then(|| format!("-Xcompiler={with_slash}")));
        is_value = matches!(own.as_deref(), Some("-isystem" | "-include" | "-I" | "-U" | "-D"));
        own.unwrap_or_default()
    };
    arguments.iter().take_while(|word| !matches!(word.as_str(), "/link" | "-link" | "--")).map(translate).collect()
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::compile::flags::CommandLine;

    #[test]
    fn quotes_and_backslashes_follow_the_c_runtime() {
        let cases: [(&str, &[&str]); 6] = [
            (r#""a b" it's  C:\x\y"#, &["a b", "it's", r"C:\x\y"]),
            (r#"\\host\share "C:\a b\\" c"#, &[r"\\host\share", r"C:\a b\", "c"]),
            (r#"-DN=\"é\" x\\\"y"#, &[r#"-DN="é""#, r#"x\"y"#]),
            (r#"-I"a b"c """#, &["-Ia bc", ""]),
            (r#""a""b" "open"#, &[r#"a"b"#, "open"]),
            ("a\r\nb", &["a", "b"]),
        ];
        cases.iter().for_each(|(command, words)| assert_eq!(split_as_windows(command), *words));
        assert!([r"C:\PROGRA~1\nvcc.exe -c", r#""D:/a b/cl" /c"#, "CL.EXE /c"].into_iter().all(is_of_windows));
        assert!(!is_of_windows("/usr/bin/nvcc -o a.exe a.cu"));
    }

    fn read(command: &str) -> CommandLine {
        CommandLine::parse(&split_as_windows(command), Path::new("/p"))
    }

    #[test]
    fn a_command_of_cl_gives_its_macros_folders_and_standard() {
        let line = read(
            r#"C:\VC\bin\CL.exe /nologo /TP -DA=1 /D B /DC#2 /UD -MT -Ione /I "t wo" -external:Isys -external:W0 /FIpre.h
            /EHsc /O2 -std:c++17 -Zc:preprocessor /Foout\a.obj /FdTARGET.pdb /FS -c a.cpp /link /DEBUG"#,
        );
        assert_eq!(
            (&line.flags.defines[..], &line.flags.undefines[..]),
            (&["A=1", "B", "C=2"].map(String::from)[..], &["D".to_owned()][..])
        );
        assert_eq!(line.flags.include, ["/p/one", "/p/t wo"].map(Path::new));
        assert_eq!((&line.flags.system_include[0], &line.flags.pre_include[0]), (&"/p/sys".into(), &"pre.h".into()));
        assert_eq!(line.flags.options(), ["-Xcompiler=/EHsc", "-std=c++17", "-Xcompiler=/Zc:preprocessor"]);
        assert_eq!((line.language.as_deref(), line.dropped.len()), (Some("c++"), 0));
    }

    #[test]
    fn nvcc_hands_flags_on_to_cl() {
        let line = read(
            r#"C:\CUDA\bin\NVCC.EXE -arch=sm_86 -Xcompiler="/EHsc -MT /DA /W3" -Xcompiler=-Zc:preprocessor,/Iinc,/B1x.exe -c a.cu"#,
        );
        assert_eq!((line.archs.len(), &line.flags.defines[..]), (1, &["A".to_owned()][..]));
        assert_eq!(line.flags.options(), ["-Xcompiler=/EHsc", "-Xcompiler=/Zc:preprocessor"]);
        assert_eq!(line.flags.search_path(), [Path::new("/p/inc")]);
    }
}
