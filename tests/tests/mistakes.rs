//! Each mistake is one build error, at the user's token.

#[test]
fn mistakes_are_build_errors() {
    trybuild::TestCases::new().compile_fail("tests/mistakes/*.rs");
}

#[test]
fn no_error_names_the_machinery() {
    for entry in std::fs::read_dir("tests/mistakes").unwrap() {
        let path = entry.unwrap().path();
        let text = std::fs::read_to_string(&path).unwrap();
        for word in ["Arm0", "Arm1", "Arm2", "Arm3", "Arm4", "Peeled", "Moved", "probe", "__pw", "__value", "typing::"]
        {
            assert!(!text.contains(word), "{} names `{word}`", path.display());
        }
    }
}
