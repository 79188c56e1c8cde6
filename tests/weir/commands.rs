//! `scan`, `eval` and `config`.

use std::fs::File;

use crate::support::{HAM, PHISH, Site, assert_fails, json_lines};

#[test]
fn every_kind_of_mailbox_gives_the_same_verdict() {
    let site = Site::new("");
    let separator = "From a@example.org Thu Mar 12 16:20:11 2026\n";
    site.write("mail/crlf.eml", PHISH.replace('\n', "\r\n"));
    site.write("mail/marked.EML", format!("\u{FEFF}\n{separator}{PHISH}"));
    site.write("mail/mbox", format!("{separator}{PHISH}\n{separator}{PHISH}"));
    for file in ["cur/1:2,S", "new/2", ".Junk/cur/3"] {
        site.write(&format!("mail/maildir/{file}"), PHISH);
    }
    for file in ["maildir/tmp/4", "maildir/dovecot-uidlist", ".DS_Store"] {
        site.write(&format!("mail/{file}"), "not mail");
    }
    let expected = site.scan(PHISH);
    let output = site
        .command("scan --json mail -")
        .stdin(File::open(site.path("message.eml")).unwrap())
        .output()
        .unwrap();
    let lines = json_lines(&output.stdout);
    let paths: Vec<_> = lines
        .iter()
        .map(|line| line["path"].as_str().unwrap().trim_start_matches("mail/"))
        .collect();
    assert_eq!(
        paths,
        [
            "crlf.eml",
            "maildir/.Junk/cur/3",
            "maildir/cur/1:2,S",
            "maildir/new/2",
            "marked.EML",
            "mbox:1",
            "mbox:2",
            "-"
        ]
    );
    assert!(
        output.status.success() && lines.iter().all(|line| line["reasons"] == expected["reasons"])
    );
}

#[test]
fn an_unreadable_file_is_named_and_the_rest_are_scanned() {
    let site = Site::new("");
    site.write("picture.png", b"\x89PNG");
    site.write("good.eml", HAM);
    let output = site.run("scan missing.eml picture.png good.eml");
    let [out, errors] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(out.starts_with("accept") && out.contains("good.eml"), "{out}");
    assert!(
        errors.contains("missing.eml: No such file")
            && errors.contains("picture.png: it is not mail"),
        "{errors}"
    );
    assert!(!output.status.success());
}

#[test]
fn the_lstm_is_skipped_only_where_it_could_not_change_the_action() {
    let (cascade, full) = (Site::new(""), Site::new("model.cascade = false"));
    let (skipped, run) = (cascade.scan(HAM), full.scan(HAM));
    assert!(skipped["models"]["lstm"].is_null() && run["models"]["lstm"].is_number());
    assert_eq!(skipped["action"], run["action"]);
    let near = Site::new(&format!("thresholds.tag = {}", skipped["score"]));
    assert_eq!(near.scan(HAM)["models"], run["models"]);
}

#[test]
fn text_from_mail_cannot_drive_the_terminal() {
    let site = Site::new("");
    site.write("a\x1b[2J.eml", PHISH);
    let out = String::from_utf8(site.run("scan --verbose a\x1b[2J.eml").stdout).unwrap();
    assert!(out.contains("WORD_SVM") && !out.contains('\x1b'), "{out}");
}

#[test]
fn eval_reports_each_member_and_the_ensemble() {
    let site = Site::new("");
    for (file, message) in
        [("Ham/1.eml", HAM), ("phish/1.eml", PHISH), ("spam/mislabelled.eml", HAM)]
    {
        site.write(file, message);
    }
    let rows = site.json("eval . --json");
    let names: Vec<_> = rows.iter().map(|row| row["model"].as_str().unwrap()).collect();
    assert!(
        names.starts_with(&["word_svm", "signal_svm", "bayes", "lstm"])
            && names.ends_with(&["ensemble"])
    );
    let ensemble = rows.last().unwrap();
    assert_eq!(
        ["precision", "recall", "false_negatives"].map(|key| ensemble[key].as_f64().unwrap()),
        [1.0, 0.5, 1.0]
    );
    assert_fails(&mut site.command("eval phish"), "holds no ham/");
}

#[test]
fn what_config_show_prints_can_be_read_back() {
    let site = Site::new("thresholds.reject = 15.5\noutgoing.trusted_networks = ['192.0.2.0/24']");
    let shown = site.run("config show").stdout;
    let again = Site::new(std::str::from_utf8(&shown).unwrap()).json("config show --json");
    assert_eq!(again, site.json("config show --json"));
    assert_eq!(again[0]["thresholds"]["reject"], 15.5);
}

#[test]
fn inspect_is_defanged_on_screen_and_exact_in_json() {
    let site = Site::new("");
    site.write("a.eml", format!("Received: from a (a [198.51.100.7]) by b\n{PHISH}"));
    let screen = String::from_utf8(site.run("inspect a.eml").stdout).unwrap();
    assert!(
        screen.contains("hxxp[://]203[.]0[.]113[.]9/")
            && screen.contains("A link goes to a bare IP address."),
        "{screen}"
    );
    assert!(
        !["http", "203.0", "example.", "paypal.com"].iter().any(|live| screen.contains(live)),
        "{screen}"
    );
    let found = site.json("inspect --json a.eml").remove(0);
    assert_eq!(found["urls"], serde_json::json!(["http://203.0.113.9/paypal/login.php"]));
    assert_eq!(found["ips"], serde_json::json!(["198.51.100.7", "203.0.113.9"]));
    assert!(
        found["models"]["lstm"].is_number()
            && found["models"]["url_cnn"].is_number()
            && found["words"][0]["word"].is_string()
    );

    site.write(
        "b.eml",
        "Content-Type: application/pdf; name=a.pdf\nContent-Transfer-Encoding: base64\n\neA==",
    );
    let hash = "2d711642b726b04401627ca9fbac32f5c8530fb1903cc4db02258717921a4881";
    assert_eq!(site.json("inspect --json b.eml")[0]["attachments"][0]["sha256"], hash);
    assert_fails(&mut site.command("inspect ."), "more than one message");
}
