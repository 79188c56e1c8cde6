//! What is done with a message, and to whom.

use crate::support::{Answer, Daemon, HAM, PHISH, gtube};

const HOLD: &str = "thresholds.quarantine = 5\nquarantine.mode = 'mta'\n";
const REJECT: &str = "thresholds.quarantine = 5\nthresholds.reject = 5\n";

#[test]
fn by_default_ham_gets_a_status_and_phishing_is_tagged() {
    let daemon = Daemon::start("");
    let ham = daemon.deliver(HAM);
    let status = ham.header("X-Spam-Status").unwrap();
    assert!(
        status.starts_with("No, score=") && status.contains(" required=5.0 tests="),
        "{status}"
    );
    assert!(ham.header("X-Spam-Flag").is_none() && ham.changed.is_empty());
    let phish = daemon.deliver(PHISH);
    assert!(phish.is_tagged_and_delivered() && phish.changed.is_empty());
    assert!(phish.header("X-Spam-Status").unwrap().starts_with("Yes, "));
}

#[test]
fn header_log_and_scan_give_the_same_score_and_reasons() {
    let daemon = Daemon::start("");
    for message in [HAM, PHISH] {
        let (answer, line, scanned) =
            (daemon.deliver(message), daemon.logged("scanned"), daemon.site.scan(message));
        let reasons = scanned["reasons"].as_array().unwrap();
        let names = reasons
            .iter()
            .map(|reason| reason["name"].as_str().unwrap())
            .collect::<Vec<_>>()
            .join(",");
        let score = scanned["score"].as_f64().unwrap();
        assert!(
            (reasons.iter().map(|reason| reason["points"].as_f64().unwrap()).sum::<f64>() - score)
                .abs()
                < 0.001
        );
        assert!(
            answer
                .header("X-Spam-Status")
                .unwrap()
                .replace("\n\t", "")
                .ends_with(&format!("tests={names}"))
        );
        assert!(answer.header("X-Weir-Verdict").unwrap().ends_with(&format!("score={score:.2}")));
        assert_eq!(
            (&line["reasons"], &line["score"], &line["queue_id"]),
            (&names.into(), &score.into(), &"QUEUE1".into())
        );
        assert!(
            !["PayPal", "suspended", "203.0.113.9", "Thursday"]
                .iter()
                .any(|text| line.to_string().contains(text))
        );
    }
}

#[test]
fn nothing_is_held_until_the_admin_chooses_where() {
    let reported = Daemon::start("thresholds.quarantine = 5").deliver(PHISH);
    assert!(
        reported.is_tagged_and_delivered()
            && reported.header("X-Weir-Verdict").unwrap().starts_with("quarantine")
    );
    assert!(Daemon::start(HOLD).deliver(PHISH).held);
}

#[test]
fn gtube_rejects_only_on_a_line_of_its_own_and_the_next_message_is_unaffected() {
    let daemon = Daemon::start("");
    let mut mta = daemon.connect("192.0.2.25");
    let rejected = Answer {
        rejection: Some("550 5.7.1 Message rejected as spam or phishing".into()),
        ..Answer::default()
    };
    assert_eq!(mta.deliver(&format!("X-Spam-Flag: NO\n{}", gtube())), rejected);
    assert_eq!(mta.deliver(HAM), daemon.deliver(HAM));
    assert_eq!(mta.deliver(&gtube().replace("XJS*", "> XJS*")).rejection, None);
}

#[test]
fn mail_to_postmaster_and_abuse_is_at_most_tagged() {
    let daemon = Daemon::start(REJECT);
    assert!(daemon.deliver(PHISH).rejection.is_some());
    for recipient in ["Postmaster", "abuse@example.com"] {
        for message in [PHISH, &gtube()] {
            assert!(
                daemon
                    .connect("192.0.2.25")
                    .begin(message, &[recipient])
                    .finish()
                    .is_tagged_and_delivered()
            );
        }
    }
}

#[test]
fn outgoing_mail_is_counted_and_leaves_untouched() {
    let daemon = Daemon::start(&format!("{REJECT}outgoing.trusted_networks = ['198.51.100.0/24']"));
    for (client, login, origin) in [
        ("127.0.0.1", "", "local"),
        ("198.51.100.7", "", "trusted"),
        ("192.0.2.25", "user", "authenticated"),
    ] {
        let mut mta = daemon.connect(client);
        mta.send(b'D', format!("M{{auth_authen}}\0{login}\0").as_bytes());
        assert_eq!(mta.deliver(PHISH), Answer::default(), "{origin}");
        assert_eq!(
            daemon.metric(&format!(
                r#"weir_messages_total{{action="accept",category="phish",origin="{origin}"}}"#
            )),
            1.0
        );
    }
}

#[test]
fn outgoing_junk_can_be_refused_but_never_a_local_programs() {
    let daemon = Daemon::start("outgoing = { trusted_networks = ['198.51.100.7'], reject = 5 }");
    assert!(daemon.connect("198.51.100.7").deliver(PHISH).rejection.is_some());
    assert_eq!(daemon.connect("127.0.0.1").deliver(PHISH), Answer::default());
}

#[test]
fn incoming_copies_of_our_headers_are_removed_from_ham_too() {
    let answer = Daemon::start("")
        .deliver(&format!("X-Spam-Flag: YES\nx-spam-flag: YES\nX-SPAM-FLAG: YES\n{HAM}"));
    assert_eq!(answer.changed, [3, 2, 1].map(|index| ("X-Spam-Flag".into(), index, String::new())));
}

#[test]
fn a_dry_run_touches_only_its_own_headers() {
    let daemon =
        Daemon::start(&format!("{HOLD}actions = {{ dry_run = true, subject_prefix = '[SPAM]' }}"));
    for (message, action) in [(PHISH, "quarantine"), (&gtube(), "reject")] {
        let answer = daemon.deliver(&format!("X-Spam-Flag: YES\n{message}"));
        assert!(answer.header("X-Weir-Verdict").unwrap().starts_with(action));
        assert!(answer.added.iter().all(|(name, _)| name.starts_with("X-Weir-")));
        assert_eq!(Answer { added: Vec::new(), ..answer }, Answer::default());
    }
}

#[test]
fn the_subject_prefix_is_added_once_and_is_not_evidence() {
    let daemon = Daemon::start("actions.subject_prefix = '[SPAM]'");
    let first = daemon.deliver(PHISH);
    assert_eq!(
        first.changed,
        [("Subject".into(), 1, " [SPAM] Urgent: your account has been suspended".into())]
    );
    assert_eq!(
        daemon.deliver(&PHISH.replace("Subject:", "Subject: [SPAM]")),
        Answer { changed: Vec::new(), ..first }
    );
    assert!(daemon.deliver(HAM).changed.is_empty());
    let encoded = Daemon::start("actions.subject_prefix = 'Спам'").deliver(PHISH);
    assert!(encoded.changed[0].2.starts_with(" =?UTF-8?B?0KHQv9Cw0Lw=?= Urgent"));
}
