use std::{
    io::{self, BufWriter, Write},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::Result;
use serde::Serialize;

use super::{complain, printable, write_json_line};
use crate::{
    config::Settings,
    context::Context,
    filter::{Filter, Verdict},
    mailbox,
};

#[derive(clap::Args)]
pub struct Arguments {
    /// Files (.eml or mbox), Maildirs, folders of them, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print one JSON object for each message
    #[arg(long)]
    json: bool,
    /// List every reason with its points and meaning
    #[arg(long, short, conflicts_with = "json")]
    verbose: bool,
}

#[derive(Serialize)]
pub(super) struct Line<'a> {
    pub path: &'a str,
    #[serde(flatten)]
    pub verdict: &'a Verdict,
}

pub fn run(arguments: &Arguments, settings: Settings) -> Result<ExitCode> {
    let filter = Filter::load(settings)?;
    let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    let mut status = ExitCode::SUCCESS;
    let messages = mailbox::messages(&arguments.paths);
    for result in mailbox::map_in_parallel(messages, |stored| {
        (filter.judge(&stored.raw, &Context::default()), stored.name)
    }) {
        match result {
            Ok((verdict, path)) if arguments.json => {
                write_json_line(&mut out, &Line { path: &path, verdict: &verdict })?
            }
            Ok((verdict, path)) => describe(&mut out, &path, &verdict, arguments.verbose)?,
            Err(error) => {
                complain(&error);
                status = ExitCode::FAILURE;
            }
        }
    }
    out.flush()?;
    Ok(status)
}

fn describe(out: &mut impl Write, path: &str, verdict: &Verdict, verbose: bool) -> io::Result<()> {
    write!(
        out,
        "{:10} {:5} {:7.2}  {}",
        verdict.action.name(),
        verdict.category.name(),
        verdict.score,
        printable(path)
    )?;
    if verbose {
        writeln!(out)?;
        return write_reasons(out, verdict);
    }
    let strongest =
        verdict.reasons.iter().filter(|reason| reason.points > 0.0 && verdict.category.is_junk());
    strongest.take(4).try_for_each(|reason| write!(out, " {}", reason.name))?;
    writeln!(out)
}

fn write_reasons(out: &mut impl Write, verdict: &Verdict) -> io::Result<()> {
    for reason in &verdict.reasons {
        write!(out, "  {:+6.2}  {:24} {}", reason.points, reason.name, reason.meaning())?;
        if !reason.detail.is_empty() {
            write!(out, " ({})", printable(&reason.detail))?;
        }
        writeln!(out)?;
    }
    Ok(())
}
