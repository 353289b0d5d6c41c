//! What a token's claims are good for, and what a client is told to ask for.

use jsonwebtoken::Algorithm::ES256;
use serde_json::{Value, json};

use super::provider::{AUDIENCE, Key, Provider};
use super::{knock, project, serve};
use crate::support::{Era, Project, Visitor, eventually};

const METADATA: &str = "/.well-known/oauth-protected-resource";

/// An endpoint with the profiles `readers` and `writers`, and the provider that it trusts.
struct Guarded {
    front: Visitor,
    provider: Provider,
    key: Key,
    project: Project,
}

impl Guarded {
    fn by(more: &Value) -> Self {
        let (provider, key) = (Provider::new(), Key::new("a", ES256));
        provider.publish(&[&key]);
        let mut jwt = provider.settings();
        jwt.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        let profiles = json!({ "readers": {}, "writers": {} });
        let project = project(json!({ "transport": { "jwt": jwt }, "profiles": profiles }));
        let front = project.zeromcp(["serve", "-v"]).listen();
        Self { front, provider, key, project }
    }

    fn holder(&self, claims: &Value) -> Visitor {
        self.front.bearer(&self.provider.token(&self.key, claims))
    }

    fn status(&self, claims: &Value) -> u16 {
        knock(&self.holder(claims)).status
    }

    fn metadata(&self, path: &str) -> Value {
        self.front.at(&format!("{METADATA}{path}")).get().text().parse().unwrap()
    }
}

fn challenge(visitor: &Visitor) -> String {
    knock(visitor).header("www-authenticate").unwrap().to_owned()
}

#[test]
fn a_token_must_hold_every_required_claim() {
    let required =
        json!({ "hd": "example.com", "email_verified": true, "scp": "mcp", "org.teams": "ai" });
    let endpoint = Guarded::by(&json!({ "claims": required }));
    let good = json!({
        "hd": "example.com", "email_verified": true, "scp": "openid mcp", "org": { "teams": ["ops", "ai"] },
    });
    assert_eq!(endpoint.status(&good), 200);
    for (name, value) in [
        ("hd", json!(null)),
        ("hd", json!("other.test example.com")),
        ("email_verified", json!(false)),
        ("scp", json!("mcp.read")),
        ("org", json!({ "teams": [["ai"]] })),
    ] {
        let mut claims = good.clone();
        claims[name] = value;
        assert_eq!(endpoint.status(&claims), 401, "{claims}");
    }
}

#[test]
fn a_client_id_stands_for_the_audience_only_in_an_access_token_of_cognito() {
    let endpoint = Guarded::by(&json!({ "audience": "app" }));
    let status = |aud: Value, token_use: Value, client| {
        endpoint.status(&json!({ "aud": aud, "token_use": token_use, "client_id": client }))
    };
    assert_eq!(status(json!(null), json!("access"), "app"), 200);
    assert_eq!(status(json!(null), json!("access"), "other"), 401);
    assert_eq!(status(json!(null), json!(null), "app"), 401);
    assert_eq!(status(json!("https://other.example.com"), json!("access"), "app"), 401);
}

#[test]
fn the_log_shows_what_a_signed_token_was_refused_for_and_nothing_of_a_forged_one() {
    let endpoint = Guarded::by(&json!({ "profile_claim": "groups" }));
    let forged = endpoint.provider.token(&Key::new("a", ES256), &json!({ "aud": "forged" }));
    assert_eq!(knock(&endpoint.front.bearer(&forged)).status, 401);
    for (claims, shown) in [
        (json!({ "aud": ["6e74\n172b"] }), r#"["6e74\n172b"] as its "aud""#),
        (json!({ "iss": "https://sts.example/" }), r#""https://sts.example/" as its "iss""#),
        (json!({ "groups": ["/staff/readers"] }), "/staff/readers"),
        (json!({ "_claim_names": { "groups": "src1" } }), "left it out for its size"),
    ] {
        assert_ne!(endpoint.status(&claims), 200);
        endpoint.front.wait_log(shown);
    }
    assert!(!endpoint.front.log().contains("forged"));
}

#[test]
fn a_key_in_the_path_of_a_claim_may_have_dots() {
    let endpoint = Guarded::by(&json!({ "profile_claim": "access.mcp.example.com.roles" }));
    let roles = json!({ "roles": ["readers"] });
    assert_eq!(endpoint.status(&json!({ "access": { "mcp": {}, "mcp.example.com": roles } })), 200);
    assert_eq!(endpoint.status(&json!({ "access": { "example.com": roles } })), 403);
}

#[test]
fn a_client_is_told_the_scopes_that_let_it_in() {
    let endpoint = Guarded::by(&json!({ "scopes": ["mcp"], "profile_claim": "scope" }));
    for (path, scopes) in [("/mcp", "mcp"), ("/mcp/writers", "mcp writers"), ("/mcp/a%22b", "mcp")]
    {
        assert!(challenge(&endpoint.front.at(path)).ends_with(&format!(r#", scope="{scopes}""#)));
        let listed = json!(scopes.split(' ').collect::<Vec<_>>());
        assert_eq!(endpoint.metadata(path)["scopes_supported"], listed);
    }
    let reader = endpoint.holder(&json!({ "scope": "mcp readers" }));
    assert_eq!(
        challenge(&reader.at("/mcp/writers")),
        r#"Bearer error="insufficient_scope", scope="mcp writers""#
    );
}

#[test]
fn a_scope_that_no_header_could_carry_is_an_error() {
    let jwt = json!({ "issuer": "https://id.test", "audience": "a", "scopes": ["read\" write"] });
    let output = serve(&project(json!({ "transport": { "jwt": jwt } }))).run();
    assert!(output.stderr.contains("a scope is not valid"), "{output}");
}

#[test]
fn each_profile_is_a_resource_whose_token_is_good_nowhere_else() {
    let endpoint = Guarded::by(&json!({}));
    let readers = format!("{AUDIENCE}/readers");
    assert!(
        challenge(&endpoint.front.at("/mcp/readers")).contains(&format!("{METADATA}/mcp/readers"))
    );
    assert_eq!(endpoint.metadata("/mcp/readers")["resource"], readers);

    let holder = endpoint.holder(&json!({ "aud": readers }));
    let statuses =
        ["/mcp/readers", "/mcp/writers", "/mcp"].map(|path| knock(&holder.at(path)).status);
    assert_eq!(statuses, [200, 401, 401]);
    assert_eq!(holder.at("/metrics").get().status, 401);
    assert_eq!(knock(&endpoint.holder(&json!({})).at("/mcp/readers")).status, 200);
}

#[test]
fn a_token_for_a_profiles_url_still_needs_that_profile_in_its_claim() {
    let endpoint = Guarded::by(&json!({ "profile_claim": "groups" }));
    let claims = json!({ "aud": format!("{AUDIENCE}/writers"), "groups": ["readers"] });
    assert_eq!(knock(&endpoint.holder(&claims).at("/mcp/writers")).status, 403);
}

#[test]
fn a_profiles_url_follows_the_public_one() {
    for (audience, path, resource) in [
        ("https://a.example", "/mcp/readers", "https://a.example/mcp/readers"),
        ("https://a.example", "/mcp", "https://a.example"),
        ("https://a.example/team/mcp", "/team/mcp/readers", "https://a.example/team/mcp/readers"),
        ("https://a.example/mcp/team", "/mcp/team", "https://a.example/mcp/team"),
    ] {
        assert_eq!(
            Guarded::by(&json!({ "audience": audience })).metadata(path)["resource"],
            resource
        );
    }
}

#[test]
fn a_file_sees_the_claims_of_the_token_that_its_call_came_with() {
    let guarded = Guarded::by(&json!({}));
    let who = "export default { execute: (_, { caller }) => [caller.name, caller.claims.team] }";
    guarded.project.file("tools/who.js", who);
    for team in ["red", "blue"] {
        let holder = guarded.holder(&json!({ "sub": "ada", "team": team }));
        let client = holder.client_with(Era::Modern, json!({}));
        eventually("the tool is listed", || client.tool_names().contains(&"who".into()));
        assert_eq!(client.call("who", json!({})).text(), json!(["jwt:ada", team]).to_string());
    }
}
