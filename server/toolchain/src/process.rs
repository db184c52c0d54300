//! Runs a tool within limits, and leaves none of its children behind.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use process_wrap::std::{ChildWrapper, CommandWrap};

pub const MOST_OUTPUT: u64 = 256 << 20;

/// How long a tool runs before we first look whether it is stuck on a pipe, and the longest time between two looks.
const FIRST_LOOK: Duration = Duration::from_millis(100);
const RAREST_LOOK: Duration = Duration::from_secs(2);

static IS_EXITING: AtomicBool = AtomicBool::new(false);
static IN_USE: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed) || IS_EXITING.load(Ordering::SeqCst)
    }
}

/// Held with a child process or a temporary folder, so that [`stop_all`] waits until that is gone.
pub(crate) struct InUse(());

impl InUse {
    pub fn new() -> Result<Self, RunError> {
        IN_USE.fetch_add(1, Ordering::SeqCst);
        let held = Self(());
        if IS_EXITING.load(Ordering::SeqCst) { Err(RunError::Cancelled) } else { Ok(held) }
    }
}

impl Drop for InUse {
    fn drop(&mut self) {
        IN_USE.fetch_sub(1, Ordering::SeqCst);
    }
}

/// Cancels every run and waits for the clean-up. Call it before the process exits.
pub fn stop_all() {
    IS_EXITING.store(true, Ordering::SeqCst);
    let start = Instant::now();
    while IN_USE.load(Ordering::SeqCst) > 0 && start.elapsed() < Duration::from_secs(3) {
        std::thread::sleep(Duration::from_millis(2));
    }
}

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("was cancelled")]
    Cancelled,
    #[error("did not finish in {} s", .0.as_secs())]
    TimedOut(Duration),
    #[error("wrote more than {} MiB of output", MOST_OUTPUT >> 20)]
    Flooded,
    #[error("was stopped, since it opened {}, which is not a regular file", .0.display())]
    SpecialFile(PathBuf),
    #[error("could not be run: {0}")]
    Io(#[from] io::Error),
}

pub struct Output {
    pub status: ExitStatus,
    /// Standard output and error, in the order written.
    pub text: String,
}

struct Group(Box<dyn ChildWrapper>);

impl Drop for Group {
    fn drop(&mut self) {
        // It fails only if the group is already gone.
        let _ = self.0.kill();
    }
}

pub fn run(mut command: Command, limit: Duration, cancel: &Cancel) -> Result<Output, RunError> {
    // A file and not a pipe, which a stray grandchild could hold open.
    let log: File = tempfile::tempfile()?;
    command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
    let status = wait_for(command, &log, limit, cancel)?;
    Ok(Output { status, text: String::from_utf8_lossy(&content(log)?).into_owned() })
}

/// For a tool that answers with data. Gives its standard error, and its standard output.
pub fn run_with_input(
    mut command: Command,
    input: &[u8],
    limit: Duration,
    cancel: &Cancel,
) -> Result<(Output, Vec<u8>), RunError> {
    let (mut question, answer, log) = (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
    question.write_all(input)?;
    question.rewind()?;
    command.stdin(question).stdout(answer.try_clone()?).stderr(log.try_clone()?);
    let status = wait_for(command, &answer, limit, cancel)?;
    Ok((Output { status, text: String::from_utf8_lossy(&content(log)?).into_owned() }, content(answer)?))
}

fn content(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// `log` is the file that it writes to.
fn wait_for(mut command: Command, log: &File, limit: Duration, cancel: &Cancel) -> Result<ExitStatus, RunError> {
    let _in_use = InUse::new()?;
    command.env("LC_ALL", "C");
    let mut command = CommandWrap::from(command);
    #[cfg(unix)]
    command.wrap(process_wrap::std::ProcessGroup::leader());
    #[cfg(windows)]
    command.wrap(process_wrap::std::JobObject);
    let mut group = Group(command.spawn()?);
    let start = Instant::now();
    let mut next_look = FIRST_LOOK;
    loop {
        let status = group.0.try_wait()?;
        if log.metadata()?.len() > MOST_OUTPUT {
            return Err(RunError::Flooded);
        } else if let Some(status) = status {
            return Ok(status);
        } else if cancel.is_cancelled() {
            return Err(RunError::Cancelled);
        } else if start.elapsed() > limit {
            return Err(RunError::TimedOut(limit));
        } else if start.elapsed() > next_look {
            next_look += next_look.min(RAREST_LOOK);
            if let Some(path) = crate::stuck::special_file(group.0.id()) {
                return Err(RunError::SpecialFile(path));
            }
        }
        std::thread::sleep((start.elapsed() / 100).clamp(Duration::from_micros(300), Duration::from_millis(20)));
    }
}
