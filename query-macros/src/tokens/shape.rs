//! Tokens without their spans, so that two pieces of code can be compared.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;

use super::marks::is_punct;

/// Equal for equal trees of tokens. What a `macro_rules!` has grouped counts as parenthesized, which its text hides.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shape(Vec<Node>);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Node {
    Token(String),
    Group(char, Shape),
}

impl Shape {
    pub fn of(tokens: &impl ToTokens) -> Self {
        Self::new(tokens.to_token_stream())
    }

    fn new(tokens: TokenStream) -> Self {
        let (mut nodes, tokens) = (Vec::new(), Vec::from_iter(tokens));
        let ends = |index: usize| tokens.get(index).is_none() || is_punct(tokens.get(index), ',');
        for (index, token) in tokens.iter().enumerate() {
            let TokenTree::Group(group) = token else {
                nodes.push(Node::Token(token.to_string()));
                continue;
            };
            let inner = Self::new(group.stream());
            match group.delimiter() {
                Delimiter::None if !inner.has_operator() || ends(index.wrapping_sub(1)) && ends(index + 1) => {
                    nodes.extend(inner.0)
                }
                Delimiter::None | Delimiter::Parenthesis => nodes.push(Node::Group('(', inner)),
                Delimiter::Bracket => nodes.push(Node::Group('[', inner)),
                Delimiter::Brace => nodes.push(Node::Group('{', inner)),
            }
        }
        Self(nodes)
    }

    /// Whether its meaning could depend on the precedence of what is around it.
    fn has_operator(&self) -> bool {
        let is_operator = |token: &str| token == "as" || token.len() == 1 && "+-*/%^&|<>=".contains(token);
        self.0.iter().any(|node| matches!(node, Node::Token(token) if is_operator(token)))
    }

    pub fn is_word(&self, word: &str) -> bool {
        matches!(&self.0[..], [Node::Token(only)] if only == word)
    }

    /// Whether the test holds for some token, given the arguments after it if it is called.
    pub fn has_token(&self, test: &dyn Fn(&str, Option<&Self>) -> bool) -> bool {
        self.0.iter().enumerate().any(|(index, node)| match (node, self.0.get(index + 1)) {
            (Node::Group(_, inner), _) => inner.has_token(test),
            (Node::Token(token), Some(Node::Group('(', arguments))) => test(token, Some(arguments)),
            (Node::Token(token), _) => test(token, None),
        })
    }

    pub fn is_text(&self) -> bool {
        matches!(&self.0[..], [Node::Token(only)] if only.starts_with('"'))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
