//! Each mistake is one build error, at the user's token.

#[test]
fn mistakes_are_build_errors() {
    trybuild::TestCases::new().compile_fail("tests/mistakes/*.rs");
}
