use std::sync::LazyLock;

use super::Action;
use crate::{
    config::Settings,
    context::Context,
    filter::Filter,
    score::Rule::{self, *},
    verdict::Verdict,
};

const SITE: &str = r#"
    auth.trusted_authserv_ids = ["mx"]
    identity.own_domains = ["weirworks.com"]
    identity.protected_names = ["Chief Example <chief@example.org>"]
    identity.brands.Regiobank = { names = ["regiobank"], domains = ["regiobank.com"] }
    allow = { senders = ["friend@example.org"], domains = ["partner.com"], networks = ["192.0.2.0/28"] }
    [block]
    senders = ["pest@example.org"]
    domains = ["*.pest.com"]
    networks = ["192.0.2.128/25"]
    links = ["hxxps://forms[.]example[.]net/bad"]
    attachment_types = [".ISO"]
    attachment_hashes = ["2D711642B726B04401627CA9FBAC32F5C8530FB1903CC4DB02258717921A4881"]
"#;
const CHAT: &str =
    "Thanks for the notes from the meeting. I will read them on the train and reply on Monday.";
const NOTICE: &str =
    "We could not take this month's payment for your account. Please update your card.";

static FILTER: LazyLock<Filter> =
    LazyLock::new(|| Filter::load(Settings::parse(SITE, []).unwrap()).unwrap());

/// `signer` is the one domain whose DKIM signature passed.
fn judge(headers: &str, signer: &str, body: &str) -> Verdict {
    let results = format!("Authentication-Results: mx; spf=none; dkim=pass header.d={signer}");
    let raw = format!("{results}\n{headers}\nTo: user@weirworks.com\nSubject: Hello\n\n{body}\n");
    FILTER.judge(&raw.clone().into(), &Context::stored(raw.as_bytes(), &FILTER.settings))
}

#[track_caller]
fn assert_flagged(verdict: &Verdict, rule: Rule) {
    assert!(verdict.has(rule) && verdict.action > Action::Accept, "{verdict:?}");
}

#[track_caller]
fn assert_accepted(verdict: &Verdict) {
    assert_eq!(verdict.action, Action::Accept, "{verdict:?}");
}

#[test]
fn a_brands_notice_passes_and_its_twins_do_not() {
    for (brand, domain) in [("PayPal", "paypal.com"), ("Regiobank", "regiobank.com")] {
        let from = |sender: &str, signer: &str| {
            judge(
                &format!("From: {brand} <service@{sender}>"),
                signer,
                &format!("{NOTICE} https://{signer}/billing"),
            )
        };
        let genuine = from(domain, domain);
        assert_accepted(&genuine);
        assert!(genuine.has(BrandProven));
        assert_flagged(&from(domain, "example.net"), BrandForged);
        assert_flagged(&from("example.net", "example.net"), BrandImpostor);
        let look_alike = domain.replace('a', "aa");
        assert_flagged(&from(&look_alike, &look_alike), BrandImpostor);
    }
}

#[test]
fn proof_earns_nothing_for_strangers_or_open_services_and_cancels_no_payload() {
    for domain in ["example.net", "icloud.com", "firm.onmicrosoft.com"] {
        assert!(!judge(&format!("From: a@{domain}"), domain, NOTICE).has(BrandProven), "{domain}");
    }
    for payload in
        ["http://203.0.113.9/", "https://bit.ly/x", "To cancel call us on +1 202 555 0142."]
    {
        assert!(
            !judge("From: service@paypal.com", "paypal.com", &format!("{NOTICE} {payload}"))
                .has(BrandProven),
            "{payload}"
        );
    }
}

#[test]
fn a_brands_employee_on_a_mailing_list_is_not_junked() {
    assert_accepted(&judge("From: Kernel Hacker <khacker@google.com>", "lists.example.org", CHAT));
}

#[test]
fn a_protected_name_is_flagged_on_any_address_but_its_own() {
    for name in ["Chief Example", "\"EXAMPLE, Chief (CEO)\"", "Сhief Examp1e"] {
        assert_flagged(
            &judge(&format!("From: {name} <office@gmail.com>"), "gmail.com", CHAT),
            ProtectedName,
        );
    }
    for (address, signer) in
        [("chief@weirworks.com", "weirworks.com"), ("chief@example.org", "example.org")]
    {
        assert_accepted(&judge(&format!("From: Chief Example <{address}>"), signer, CHAT));
        assert_flagged(
            &judge(&format!("From: Chief Example <{address}>"), "example.net", CHAT),
            ProtectedName,
        );
    }
    assert_accepted(&judge(
        "From: Chief Example via Users <users@lists.example.org>",
        "example.org",
        CHAT,
    ));
}

#[test]
fn look_alikes_of_our_domain_are_flagged() {
    for domain in [
        "we1rworks.com",
        "weirwroks.com",
        "weirworks.co",
        "wеirworks.com",
        "weirworks-support.com",
        "weirworks.com.example.net",
    ] {
        assert_flagged(&judge(&format!("From: a@{domain}"), domain, CHAT), OwnDomainLookAlike);
    }
    for domain in ["mail.weirworks.com", "waterworks.com", "weirworks.zendesk.com"] {
        assert!(
            !judge(&format!("From: a@{domain}"), domain, CHAT).has(OwnDomainLookAlike),
            "{domain}"
        );
    }
}

#[test]
fn a_diverted_reply_with_a_request_is_flagged_without_any_link() {
    let headers = "From: a@example.org\nReply-To: a@gmail.com";
    assert_flagged(
        &judge(headers, "example.org", "I need a wire transfer today. Keep it between us."),
        ReplyDiverted,
    );
    assert!(!judge(headers, "example.org", CHAT).has(ReplyDiverted));
}

#[test]
fn an_allow_entry_lets_no_forgery_in() {
    for (address, domain) in
        [("Friend@example.org", "example.org"), ("a@news.partner.com", "partner.com")]
    {
        assert!(judge(&format!("From: {address}"), domain, NOTICE).has(Allowed));
        assert!(!judge(&format!("From: {address}"), "example.net", NOTICE).has(Allowed));
    }
}

#[test]
fn networks_are_allowed_and_blocked_by_the_client_address() {
    let from = |client: [u8; 4]| {
        let context = Context { client: Some(client.into()), ..Context::default() };
        FILTER.judge(&include_str!("../../tests/mail/phish.eml").into(), &context).action
    };
    assert_eq!((from([192, 0, 2, 1]), from([192, 0, 2, 200])), (Action::Accept, Action::Reject));
}

#[test]
fn each_kind_of_block_entry_rejects_even_an_allowed_sender() {
    let friend = "From: friend@example.org";
    let file = |name| {
        format!(
            "{friend}\nContent-Type: application/octet-stream; name={name}\nContent-Transfer-Encoding: base64"
        )
    };
    for (headers, body) in [
        ("From: PEST@example.org", CHAT),
        ("From: a@example.org\nReturn-Path: <a@mail.pest.com>", CHAT),
        (friend, "https://www.google.com/url?q=https%3A%2F%2Fforms.example.net%2Fbad%2F1"),
        (&file("a.iso"), "eQ=="),
        (&file("a.dat"), "eA=="),
    ] {
        assert_eq!(judge(headers, "example.org", body).action, Action::Reject, "{headers} {body}");
    }
    assert_accepted(&judge(
        friend,
        "example.org",
        "https://forms.example.net/good https://notpest.com",
    ));
}

#[test]
fn people_and_firms_that_share_a_brands_name_are_no_impostors() {
    for (name, address) in [
        ("Ed Norton", "ed@example.org"),
        ("Chase", "cli@example.org"),
        ("Apple Bank", "alerts@applebank.com"),
        ("Sparkasse", "info@sparkasse-hannover.de"),
        ("Google", "comments-noreply@docs.google.com"),
        ("Microsoft Outlook", "postmaster@outlook.com"),
    ] {
        let verdict = judge(
            &format!("From: {name} <{address}>"),
            address.split('@').nth(1).unwrap(),
            "The invoice for your Microsoft account is attached.",
        );
        assert!(!verdict.has(BrandImpostor), "{name}");
    }
}

#[test]
fn an_invoice_with_replies_to_a_sister_domain_is_not_taken_for_fraud() {
    let text = "Please pay by wire transfer. This message is strictly confidential.";
    assert!(
        !judge("From: a@example.org\nReply-To: a@example.net", "example.org", text)
            .has(ReplyDiverted)
    );
}

#[test]
fn an_attached_sign_in_form_is_flagged_unless_it_opens_secure_mail() {
    let headers = "From: a@example.org\nContent-Type: text/html\nContent-Disposition: attachment; filename=a.html";
    let posting_to = |host| {
        judge(
            headers,
            "example.org",
            &format!("<form action=https://{host}/><input type=password>"),
        )
    };
    assert_flagged(&posting_to("example.net"), PagePasswordForm);
    assert!(!posting_to("res.cisco.com").has(PagePasswordForm));
}

#[test]
fn a_brands_mail_from_an_unlisted_domain_is_no_impostor_if_it_links_to_the_brand() {
    let verdict = judge(
        "From: PayPal <news@example.net>",
        "example.net",
        &format!("{NOTICE} https://www.paypal.com/"),
    );
    assert!(!verdict.has(BrandImpostor));
}
