//! Pages that are made from the code. `UPDATE_DOCS=1 cargo test` writes them again.

use std::fs;

use weir::score::Reason;

#[test]
fn the_page_of_reasons_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reasons.md");
    let page = fs::read_to_string(path).unwrap();
    let rule = "| --- | --- |\n";
    let rows: String =
        Reason::catalogue().map(|(name, meaning)| format!("| `{name}` | {meaning} |\n")).collect();
    let expected = format!("{}{rule}{rows}", page.rsplit_once(rule).unwrap().0);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return fs::write(path, expected).unwrap();
    }
    assert!(page == expected, "docs/reasons.md is out of date: run UPDATE_DOCS=1 cargo test");
}
