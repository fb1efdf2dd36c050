use pipewright::{Record, Timestamp};

#[derive(Clone, Debug, Record)]
pub struct Row {
    pub at: Timestamp,
    pub user: Option<User>,
    pub items: Vec<Items>,
    pub mixed: String,
    pub big: Option<String>,
    pub none: Option<String>,
    pub id: i64,
}

#[derive(Clone, Debug, Record)]
pub struct User {
    #[record(rename = "Name")]
    pub name: String,
    pub option: Option2,
}

#[derive(Clone, Debug, Record)]
pub struct Option2 {
    pub on: bool,
}

#[derive(Clone, Debug, Record)]
pub struct Items {
    pub n: f64,
}
