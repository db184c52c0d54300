//! What each modifier means, in a few words.

/// The types that a variable or register can be declared with on every target.
pub const DECLARED_TYPES: &str = "pred b8 b16 b32 b64 s8 s16 s32 s64 u8 u16 u32 u64 f16 f16x2 f32 f64 v2 v4";

fn listed(modifier: &str) -> Option<String> {
    let mut rows = include_str!("../../data/modifiers.txt").lines().filter_map(|line| line.split_once(": "));
    rows.find(|(names, _)| names.split(' ').any(|name| name == modifier)).map(|(_, text)| text.to_owned())
}

fn numbered(modifier: &str) -> Option<String> {
    let number = |prefix: &str, suffix: &str| modifier.strip_prefix(prefix)?.strip_suffix(suffix)?.parse::<u32>().ok();
    let patterns = [
        ("s", "", "a signed integer of # bits"),
        ("u", "", "an unsigned integer of # bits"),
        ("b", "", "# untyped bits"),
        ("f", "", "a float of # bits"),
        ("v", "", "a vector of # elements"),
        ("x", "", "repeats the shape # times"),
        ("", "d", "# dimensions"),
        ("L2::", "B", "prefetches # bytes into L2"),
        ("cta_group::", "", "the blocks that work together: #"),
        ("scale_vec::", "X", "scale factors for each row: #"),
        ("block", "", "one scale factor for # elements"),
    ];
    patterns
        .into_iter()
        .find_map(|(prefix, suffix, text)| Some(text.replace('#', &number(prefix, suffix)?.to_string())))
}

fn shaped(modifier: &str) -> Option<String> {
    let is_number = |text: &str| text.parse::<u32>().is_ok();
    if let Some(sizes) = modifier
        .strip_prefix('m')
        .map(|rest| rest.split(['n', 'k']).collect::<Vec<_>>())
        .filter(|s| s.len() > 1 && s.iter().all(|n| is_number(n)))
    {
        return Some(format!("the matrix shape {}", sizes.join(" × ")));
    }
    let (left, right) = modifier.split_once('x')?;
    match right.split_once('b') {
        Some((bits, _)) if is_number(left) => Some(format!("{left} lanes of {bits} bits")),
        _ => Some(format!("{right} packed values, each {}", describe_modifier(left).filter(|_| is_number(right))?)),
    }
}

/// `modifier` has no dot.
pub fn describe_modifier(modifier: &str) -> Option<String> {
    let by_family = || {
        Some(format!(
            "{}: {}",
            listed(&format!("{}::", modifier.split_once("::")?.0))?,
            modifier.split_once("::")?.1.replace("::", ", ").replace('_', " ")
        ))
    };
    listed(modifier).or_else(|| numbered(modifier)).or_else(|| shaped(modifier)).or_else(by_family)
}
