use super::{Signal::*, *};

fn evidence(raw: &str) -> Evidence {
    Evidence::gather(&Message::read(&raw.to_owned().into()), &Context::default())
}

fn signals(headers: &str, html: &str) -> Signals {
    let from = if headers.contains("From:") { "" } else { "From: a@shop.example.com\n" };
    evidence(&format!("{headers}\n{from}To: b@example.org\nContent-Type: text/html\n\n{html}"))
        .signals
}

#[test]
fn each_header_signal_has_its_cause() {
    let plain = signals("Subject: hello", "");
    for (headers, signal) in [
        ("From: nobody", FromMalformed),
        ("From: a@example.com\nFrom: b@example.com", FromMalformed),
        ("From: a@gmail.com", FromFreeMail),
        ("From: Billing <a@gmail.com>", FromRoleOnFreeMail),
        ("From: a@shop.xyz", FromRiskyTld),
        ("From: \"help@example.org\" <a@example.com>", FromNameHasAddress),
        ("Reply-To: a@example.net", ReplyToElsewhere),
        ("Reply-To: a@gmail.com", ReplyToFreeMail),
        ("Return-Path: <a@example.net>", EnvelopeElsewhere),
        ("To: undisclosed-recipients:;\nTo: x", ToUndisclosed),
        ("Subject: FINAL WARNING", SubjectShouts),
        ("Subject: for b@example.org", SubjectHasAddress),
    ] {
        let raw = format!(
            "{headers}\n{}\n",
            if headers.contains("From:") { "" } else { "From: a@shop.example.com\n" }
        );
        assert!(evidence(&raw).signals.has(signal) && !plain.has(signal), "{headers}");
    }
}

#[test]
fn each_body_signal_has_its_cause() {
    let plain = signals("Subject: hello", "<a href=https://www.example.com/>our site</a>");
    for (html, signal) in [
        ("<a href=http://a.b.c.d.example.net>x</a>", LinkHostDots),
        ("<a href=http://3405803785/>x</a>", LinkIpAddress),
        ("<a href=http://example.net>www.example.org</a>", LinkTextMismatch),
        ("<a href=http://example.org@example.net>x</a>", LinkUserPart),
        ("<a href=http://example.net:8443>x</a>", LinkPort),
        ("<script>go()</script>", HtmlScript),
        ("<form><input>", HtmlForm),
        ("Your PayPal", WordsBrand),
        ("online banking", WordsBank),
        ("Ihr Konto", WordsAccount),
        ("パスワードを入力", WordsCredentials),
    ] {
        assert!(signals("Subject: hello", html).has(signal) && !plain.has(signal), "{html}");
    }
    assert_eq!(plain.get(LinkCount), 1.0);
}

#[test]
fn attachments_are_known_by_type() {
    for (name, signal) in [
        ("a.pdf.EXE", AttachmentProgram),
        ("a.htm", AttachmentPage),
        ("a.zip", AttachmentArchive),
        ("a.pdf", AttachmentDocument),
    ] {
        let raw = format!("Content-Type: application/octet-stream; name=\"{name}\"\n\nx");
        assert_eq!(evidence(&raw).signals.detail(signal), Some(name));
    }
}

#[test]
fn click_tracking_is_no_mismatch() {
    for link in [
        "<a href=https://click.example.com/1>www.example.org</a>",
        "<a href=https://x.list-manage.com/1>www.example.org</a>",
        "<a href=https://a.example.org>https://b.example.org</a>",
        "<a href=https://xn--e1afmkfd.com>www.пример.com</a>",
        "<a href=https://example.net>main.rs</a>",
    ] {
        assert!(!signals("Subject: x", link).has(LinkTextMismatch), "{link}");
    }
}

#[test]
fn the_empty_sender_is_valid() {
    assert_eq!(signals("Return-Path: <>", "x"), signals("Return-Path: <a@example.com>", "x"));
}

#[test]
fn what_receivers_add_and_the_year_are_not_evidence() {
    let raw = include_str!("../../tests/mail/phish.eml");
    let added = "Received: from a.example\nX-Spam-Flag: YES\nX-Spam-Status: No\nX-Weir-Verdict: accept\nDelivered-To: a@b.example\n";
    assert_eq!(evidence(raw), evidence(&format!("{added}{}", raw.replace("2026", "2002"))));
}
