use std::sync::LazyLock;

use super::{Signal::*, *};

fn evidence(raw: &str) -> Evidence {
    static BRANDS: LazyLock<Brands> = LazyLock::new(|| Brands::new(&Default::default()));
    Evidence::gather(&Message::read(&raw.to_owned().into()), &Context::default(), &BRANDS)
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
        ("<a href=https://bit.ly/x>x</a>", LinkShortener),
        ("<a href=https://x.web.app>x</a>", LinkFreeHost),
        ("<a href=https://xn--e1afmkfd.com>x</a>", LinkPunycode),
        ("<a href=https://paypal.com.example.net>x</a>", LinkLookAlike),
        ("<a href=https://www.google.com/url?q=http://example.net>x</a>", LinkRedirect),
        ("<a href=https://example.net/#b@example.org>x</a>", LinkHasRecipient),
        ("Your invoice is paid. To cancel call us: (202) 555-0142", CallBack),
        ("Vеrify yоur account", DisguisedLetters),
        ("Ve&#8203;rify yo&zwj;ur account", InvisibleCharacters),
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
    for (name, signal) in
        [("a.htm", AttachmentPage), ("a.zip", AttachmentArchive), ("a.pdf", AttachmentDocument)]
    {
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

#[test]
fn a_brands_name_on_another_domain_is_noticed_in_any_dress() {
    for name in [
        "PayPal",
        "PayPaI Support",
        "P a y P a l",
        "РауРаl",
        "Amazon.de",
        "Booking.com",
        "DHL Paket",
        "L'équipe Vinted",
        "Bank of America Alerts",
        "𝗡𝗲𝘁𝗳𝗹𝗶𝘅",
    ] {
        assert!(
            signals(&format!("From: {name} <info@example.net>"), "").has(BrandAsName),
            "{name}"
        );
    }
    for from in [
        "PayPal <a@mail.paypal.com>",
        "PayPal <a@paypal.hr>",
        "Apple Orchard Club <a@example.net>",
        "Jo Wise <a@example.net>",
        "PayPal via LinkedIn <a@linkedin.com>",
    ] {
        let found = signals(&format!("From: {from}"), "");
        assert!(
            ![BrandAsName, BrandInName, BrandLookAlike].iter().any(|&signal| found.has(signal)),
            "{from}"
        );
    }
}

#[test]
fn look_alike_domains_are_noticed() {
    for domain in [
        "paypa1.com",
        "pаypal.com",
        "paypal-secure.com",
        "paypal.com.example.net",
        "paypal.co",
        "rnicrosoft.com",
    ] {
        assert!(signals(&format!("From: a@{domain}"), "").has(BrandLookAlike), "{domain}");
    }
    assert!(signals("From: a@papyal.com", "Your PayPal account").has(BrandLookAlike));
    assert!(!signals("From: a@cooking.com", "A recipe").has(BrandLookAlike));
}

#[test]
fn hidden_text_and_the_unshown_part_change_no_word_and_a_preview_line_is_harmless() {
    let (lure, filler) = ("<p>Confirm your password", "minutes of the garden club ".repeat(50));
    let page = |html: &str| evidence(&format!("Content-Type: text/html\n\n{html}"));
    let hidden = page(&format!("<div style=display:none>{filler}</div>{lure}"));
    let parts = format!("--b\n\n{filler}\n--b\nContent-Type: text/html\n\n{lure}\n--b--");
    let unshown = evidence(&format!("Content-Type: multipart/alternative; boundary=b\n\n{parts}"));
    assert!(hidden.tokens == page(lure).tokens && hidden.signals.has(HiddenText));
    assert!(unshown.tokens == page(lure).tokens && unshown.signals.has(PlainPartDiffers));
    let preview = format!(
        "<div style=display:none>Your order is on its way{}</div>",
        "&zwnj;&nbsp;&#847;".repeat(200)
    );
    assert_eq!(page(&format!("{preview}{lure}")), page(lure));
}

#[test]
fn headers_that_are_free_to_add_change_nothing() {
    let raw = include_str!("../../tests/mail/phish.eml");
    let added = "List-Id: <a.example>\nIn-Reply-To: <a@b>\nDKIM-Signature: d=paypal.com\nAuthentication-Results: mx; dkim=pass header.d=example.net\n";
    assert_eq!(
        evidence(raw),
        evidence(&format!("{added}{}", raw.replace("Subject:", "Subject: RE: Fwd:")))
    );
}
