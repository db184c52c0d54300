//! Our settings among those that an editor sends.

use cuda_lsp_project::salvage::{Mistake, salvage};
use cuda_lsp_project::settings::Settings;
use serde_json::{Map, Value};

const SECTIONS: [&str; 3] = ["cuda-lsp", "cuda_lsp", "cudaLsp"];
/// They stand beside ours, and are for the editor's plug-in.
const PLUG_IN_KEYS: [&str; 4] = ["trace", "path", "gutter", "verbose"];

#[derive(Default)]
pub struct Received {
    /// `None` leaves the settings as they are.
    pub settings: Option<Settings>,
    /// Each names a key that was left out, and says why.
    pub problems: Vec<String>,
}

pub fn read(message: &Value) -> Received {
    let section = SECTIONS.iter().find_map(|name| message.get(name));
    let mut fields = match section.unwrap_or(message) {
        Value::Object(fields) => fields.clone(),
        other if is_unset(other) => return Received::default(),
        _ => {
            return Received { settings: None, problems: vec!["they are not an object of keys and values".to_owned()] };
        }
    };
    fields.retain(|key, _| !PLUG_IN_KEYS.contains(&key.as_str()));
    let has_keys = !fields.is_empty();
    drop_unset(&mut fields);
    let salvaged = salvage(fields, |_| Ok(()));
    let problems: Vec<String> = salvaged.mistakes.iter().map(Mistake::message).collect();
    // Some editors send an empty object at start, or another server's settings. Neither may undo ours.
    let is_all_wrong = !problems.is_empty() && salvaged.settings == Settings::default();
    let is_for_us = section.is_some() || has_keys && !is_all_wrong;
    Received { settings: is_for_us.then_some(salvaged.settings), problems }
}

/// Editors send what the user has not set as null or empty, and Lua cannot tell an empty table from an empty list.
fn is_unset(value: &Value) -> bool {
    value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty)
}

fn drop_unset(fields: &mut Map<String, Value>) {
    // An empty `compile` stays, to count as wrong and so as off.
    fields.retain(|key, value| if key == "compile" { !value.is_null() } else { !is_unset(value) });
    for inner in fields.values_mut().filter_map(Value::as_object_mut) {
        drop_unset(inner);
    }
}
