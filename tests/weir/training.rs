//! `weir train`.

use std::fs;

use crate::support::{Site, assert_fails};

fn message(sender: usize, text: &str) -> String {
    format!(
        "From: a@sender{sender}.com\nSubject: note\n\n{text} {}\n",
        ["today", "soon", "again"][sender % 3]
    )
}

/// The labels are the opposite of the shipped model's, so only real training can pass.
#[test]
fn a_bundle_is_learnt_from_any_mailbox_and_depends_only_on_the_seed() {
    let (good, bad) = ("verify your account password", "minutes of the garden club");
    let site = Site::new("");
    let mbox: String =
        (0..60).map(|sender| format!("From a b\n{}\n", message(sender, good))).collect();
    site.write("inbox", mbox);
    assert_fails(
        &mut site.command("train --ham inbox --out first"),
        "at least 20 messages of spam or phishing",
    );
    (60..120)
        .for_each(|sender| site.write(&format!("mail/phish/cur/{sender}"), message(sender, bad)));

    let report = site.json("train mail --ham inbox --out first --json").remove(0);
    assert!(
        report["models"]
            .as_array()
            .unwrap()
            .iter()
            .any(|row| row["model"] == "ensemble" && row["one_minus_auc"] == 0.0),
        "{report}"
    );
    site.json("train mail --ham inbox --out second --json");
    assert!(fs::read(site.path("first")).unwrap() == fs::read(site.path("second")).unwrap());

    site.write("weir.toml", "model.path = 'first'");
    assert_eq!(site.scan(&message(200, good))["category"], "ham");
    assert_eq!(site.scan(&message(200, bad))["category"], "phish");
}
