//! Keeps credentials out of messages.

use crate::base::text::escaped;

/// A setting or variable with one of these in its name has a value that no message may show.
const SECRET_WORDS: [&str; 6] = ["secret", "key", "token", "sas", "password", "credential"];

/// Where the host starts in what follows a URL's scheme. A password may have a `/`, as one of AWS often does.
pub(super) fn host_start(rest: &str) -> usize {
    let first = rest.split('/').next().unwrap_or_default();
    let has_password =
        first.rsplit_once(':').is_some_and(|(_, last)| last.parse::<u16>().is_err() && !last.contains(']'));
    first.rfind('@').or_else(|| rest.find('@').filter(|_| has_password)).map_or(0, |at| at + 1)
}

/// Without a user and a query.
pub(super) fn bare_url(url: &str) -> String {
    let (scheme, rest) = url.split_once("://").unwrap_or(("", url));
    let rest = rest.split(['?', '#']).next().unwrap_or_default();
    format!("{scheme}://{}", &rest[host_start(rest)..])
}

/// In the key of an object, a `?` may also be a wildcard.
pub(super) fn bare_key(key: &str) -> &str {
    let is_secret = |query: &str| ["sig=", "signature=", "credential=", "token="].iter().any(|it| query.contains(it));
    key.split_once('?').filter(|(_, query)| is_secret(&query.to_lowercase())).map_or(key, |(key, _)| key)
}

/// An error's message. A server's answer may repeat any part of a request, so of that only the code is kept.
pub(super) fn scrubbed(error: &object_store::Error, settings: &[(String, String)]) -> String {
    let mut text = error.to_string();
    let causes = std::iter::successors(std::error::Error::source(error), |cause| cause.source());
    if let Some(last) = causes.last().map(ToString::to_string).filter(|last| !text.contains(last)) {
        text = format!("{text}: {last}");
    }
    let between = |start: &str, end: &[char]| Some(text.split_once(start)?.1.split(end).next()?.to_owned());
    if let Some(status) =
        between("status code: ", &[':']).or_else(|| between("error response", &[]).map(|_| "with an error".into()))
    {
        let code = between("<Code>", &['<']).filter(|code| code.len() < 64 && code.chars().all(char::is_alphabetic));
        let retries = between(", after ", &[',']).map_or_else(String::new, |retries| format!(", also after {retries}"));
        text = format!(
            "the server answered {status}{}{retries}",
            code.map_or_else(String::new, |code| format!(" ({code})"))
        );
    }
    let is_secret =
        |(key, value): &&(String, String)| value.len() > 3 && SECRET_WORDS.iter().any(|word| key.contains(word));
    let text = settings.iter().filter(is_secret).fold(text, |text, (_, secret)| text.replace(secret, ".."));
    let words = text.split(' ').map(|word| if word.contains("://") { bare_url(word) } else { word.to_owned() });
    escaped(&Vec::from_iter(words).join(" "))
}
