//! Messages on standard input and output. tower-lsp's own reader ends at the first bad one, and copies each twice.

use std::io::{self, BufRead, Read};

use serde_json::Value;
use tokio::io::{AsyncWriteExt, Stdout};
use tokio::sync::mpsc;
use tower_lsp::jsonrpc::{Request, Response};

/// A whole PTX file of the largest size, escaped.
const LARGEST_MESSAGE: u64 = 1 << 30;

#[derive(serde::Serialize)]
#[serde(untagged)]
pub enum Message {
    Request(Request),
    Response(Response),
}

/// Ends with the input. It has a thread of its own, since nothing can wake one that reads.
pub fn incoming() -> mpsc::Receiver<serde_json::Result<Message>> {
    let (sender, receiver) = mpsc::channel(1);
    std::thread::spawn(move || {
        let mut input = io::stdin().lock();
        while let Ok(Some(body)) = read_body(&mut input) {
            let message = parse(&body);
            if sender.blocking_send(message).is_err() {
                break;
            }
        }
    });
    receiver
}

pub async fn write(output: &mut Stdout, message: &Message) -> io::Result<()> {
    let body = serde_json::to_string(message)?;
    output.write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes()).await?;
    output.flush().await
}

/// Steps over whatever stands before a header.
fn read_body(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut length: Option<u64> = None;
    loop {
        let mut line = Vec::new();
        if input.take(1024).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        let header = String::from_utf8_lossy(&line).to_lowercase();
        if let Some((_, value)) = header.split_once("content-length:") {
            length = value.trim().parse().ok().filter(|length| *length <= LARGEST_MESSAGE);
        }
        if let Some(length) = length.filter(|_| header.trim().is_empty()) {
            let mut body = Vec::new();
            input.take(length).read_to_end(&mut body)?;
            return Ok(Some(body));
        }
    }
}

fn parse(body: &[u8]) -> serde_json::Result<Message> {
    let mut fields: serde_json::Map<String, Value> = serde_json::from_slice(body)?;
    // Some clients send `"params": null` with `shutdown`, which tower-lsp refuses.
    fields.retain(|name, value| name != "params" || !value.is_null());
    match fields.contains_key("method") {
        true => serde_json::from_value(fields.into()).map(Message::Request),
        false => serde_json::from_value(fields.into()).map(Message::Response),
    }
}
