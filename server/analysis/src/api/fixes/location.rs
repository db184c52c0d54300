//! Writes the structure that took the place of a device's number in CUDA 13.

use cuda_lsp_model::api::Library;
use cuda_lsp_semantics::{CallArgument, Semantics};
use cuda_lsp_syntax::preprocess::{Language, parse_integer};

use super::names::Names;
use super::withheld::Withheld;

struct Vocabulary {
    record: &'static str,
    /// What C puts before the record's name.
    tag: &'static str,
    /// The number that stood for the host.
    cpu: &'static str,
    host: &'static str,
    device: &'static str,
}

const RUNTIME: Vocabulary = Vocabulary {
    record: "cudaMemLocation",
    tag: "struct ",
    cpu: "cudaCpuDeviceId",
    host: "cudaMemLocationTypeHost",
    device: "cudaMemLocationTypeDevice",
};

const DRIVER: Vocabulary = Vocabulary {
    record: "CUmemLocation",
    tag: "",
    cpu: "CU_DEVICE_CPU",
    host: "CU_MEM_LOCATION_TYPE_HOST",
    device: "CU_MEM_LOCATION_TYPE_DEVICE",
};

/// `text` is the device as it is written.
pub(super) fn location(
    file: &Semantics,
    names: &Names,
    library: Library,
    text: &str,
    argument: &CallArgument,
) -> Result<String, Withheld> {
    let Vocabulary { record, tag, cpu, host, device } = if library == Library::Driver { DRIVER } else { RUNTIME };
    for name in [record, cpu, host, device] {
        names.require_free(name)?;
    }
    let has_comment = text.contains("//") || text.contains("/*");
    let is_plain_int = argument.is_int && file.code().text(argument.tokens.start) == text;
    let is_literal = parse_integer(text).is_some_and(|value| i32::try_from(value).is_ok_and(|value| value >= 0));
    // Braces refuse to narrow, where the old parameter took any number.
    let id = if is_plain_int || text == cpu { text.to_owned() } else { format!("(int)({text})") };
    let kind = match () {
        () if text == cpu => host.to_owned(),
        () if is_literal => device.to_owned(),
        () if has_comment || !argument.is_repeatable => return Err(Withheld::RepeatedArgument),
        () => format!("{id} == {cpu} ? {host} : {device}"),
    };
    Ok(match file.unit().options.language {
        // Later releases keep `id` in a union, for which C asks for braces unless the field is named.
        Language::C => format!("({tag}{record}){{.type = {kind}, .id = {id}}}"),
        _ => format!("{record}{{{kind}, {id}}}"),
    })
}
