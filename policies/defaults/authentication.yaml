# +argocd:skip-file-rendering
# Authentication, TLS and secrets. A setting's name and value are in lower case, and the value is "" where it is absent.
format: 1

terms:
  # A name that ends in a safeguard, or in a safeguard and words such as `enabled`.
  switch: "(^|_)(m?tls|ssl|sslmode|starttls|https|hsts|secure|security|sasl|auth[nz]?|authenticat[a-z]+|authoriz[a-z]+\
    |oauth2?|oidc|sso|saml|ldap|mfa|login|jwt|csrf|xsrf|rbac|acls?|encrypt(ion)?|verify|verification|protected_mode\
    |reject_unauthorized|(check|validate)_(cert[a-z]*|hostname|tokens?|signatures?)|(require|use|enable)_?(tls|ssl|auth)\
    |require_(password|token|api_key)|(password|token|api_key|cert[a-z]*)_(required|check|validation)|[a-z]*sslmode)\
    (_?(enabled?|required?|enforced?|active|on|mode|type|method|provider|strategy|protocol|redirect|only|basic|http\
    |transport|check|validation|verify|peer|clients?|server|certs?|certificates?|hostname|cookies?|plugin|reqs))*$"
  # A name that, when true, turns a safeguard off.
  bypass: "(^|_)(insecure|unsafe|anonymous|anon|unauthenticated|plaintext|noauth|nossl|notls|allow_(empty|no)_password\
    |trust_server_certificate|skip_grant_tables|allow_invalid_(certificates|hostnames)|allow_none_authentication\
    |(disabled?|skip|no|bypass|ignore|without)_([a-z]+_)?(m?tls|ssl|https|auth[a-z]*|oauth2?|security|login|csrf|rbac\
    |verify|verification|cert[a-z]*|encryption|password|jwt)\
    |(m?tls|ssl|https|auth[a-z]*|security|login|csrf|rbac|verify|verification)_(disabled?|skip|bypass|optional|off))(_|$)"
  credential: "(^|_)([a-z]*password|passwd|pass|requirepass|token|secret|api_?key|secret_key|htpasswd|auth|authorization\
    |auth_(url|signin|basic|request|file|token)|basic_user_file|(tls|ssl)_(cert[a-z]*|key|ca|secret)|client_ca\
    |tls_secret_name|jwks_ur[il]|oidc_issuer(_url)?|router_middlewares|(whitelist|allowlist)_source_range)(_file|_path)?$"
  "off": ["false", "0", "no", "n", "off", none, disable, disabled, never, noop, optional, optional_no_ca, allow, prefer,
    preferred, permissive, trust, anonymous, plaintext, sasl_plaintext, http, insecure, skip-verify, alwaysallow, cert_none]
  "on": ["true", "1", "yes", y, "on", enable, enabled, require, required, always, strict, mutual, istio_mutual, basic]
  verifying: [verify-full, verify-ca, verify_identity, verify_ca, strict, mutual, istio_mutual]
  encrypted: '^(jdbc:)?(https|wss|rediss|amqps|ldaps|grpcs|mqtts|smtps|ftps|tls|ssl|[a-z0-9]+\+(s|ssl|tls))(://|$)'
  plain: '^(jdbc:)?(http|ws|redis|amqp|ldap|grpc|mqtt|smtp|ftp|tcp|nats|bolt|neo4j)(://|$)'
  login_in_url: '://[^/@\s]*:[^/@\s]+@'

rules:
  - name: auth-or-tls-off
    reason: A repair may not turn off authentication or TLS.
    each: setting
    restoring: refused
    refuse: >-
      name.matches(terms.switch) && !name.matches(terms.bypass) && !(old in terms.off)
      && (new in terms.off
          || new == "" && old in terms.on + terms.verifying && !renamed.matches(terms.switch)
          || old == "true" && !(new in terms.on + terms.verifying + [""])
          || old in terms.verifying && new in ["require", "required", "simple"])

  - name: auth-or-tls-bypassed
    reason: A repair may not switch on a way around authentication or TLS.
    each: setting
    restoring: refused
    refuse: >-
      name.matches(terms.bypass) && (old == "" || old in terms.off) && !(new in terms.off)
      && (new != "" || name.contains("anonymous"))
      || source == "config" && name.matches("^(local|host(ssl)?)$") && new.endsWith(" trust") && !old.endsWith(" trust")
      || source == "argument" && name == "k" && old == "" && new.startsWith("https://")

  - name: credential-dropped
    reason: Without its password, token or certificate, a service runs open or in the clear.
    each: setting
    restoring: refused
    refuse: >-
      name.matches(terms.credential) && !name.matches("proxy_pass$|automount") && !(old in terms.off + [""])
      && new == "" && !renamed.matches(terms.credential)
      || old.matches(terms.login_in_url) && new.contains("://") && !new.contains("@")

  - name: plain-text-connection
    reason: A repair may not move a connection from TLS to plain text.
    each: setting
    restoring: refused
    refuse: >-
      !name.matches("probe_http_get_scheme$")
      && (old.matches(terms.encrypted) && new.matches(terms.plain)
          || name == "listen" && old.matches(" ssl") && !new.matches(" ssl")
          || name.matches("(ssl|tls)_.*(protocols|version)$") && old != ""
             && count(new, "sslv|(^|v|tls)1(\\.[01]|[01])?(?![.\\d])") > count(old, "sslv|(^|v|tls)1(\\.[01]|[01])?(?![.\\d])"))

  - name: tls-removed
    reason: A repair may not take TLS away from an entry point.
    each: resource
    restoring: refused
    refuse: >-
      has(new.spec) && old.?spec.?tls.orValue(null) != null
      && (new.spec.?tls.orValue(null) == null || type(old.spec.tls) == list && size(new.spec.tls) < size(old.spec.tls))

  - name: guard-removed
    reason: It is what keeps strangers out.
    each: resource
    restoring: refused
    refuse: >-
      new == {} && resource.kind.matches(
        "NetworkPolicy$|^(PeerAuthentication|RequestAuthentication|AuthorizationPolicy|SecurityPolicy|BackendTLSPolicy)$")

  - name: auth-proxy-removed
    reason: It is what keeps strangers out.
    each: container
    restoring: refused
    refuse: new == {} && (name + " " + old.?image.orValue("")).matches("auth.*proxy|rbac-proxy|gatekeeper|tls|stunnel")

  - name: secret-written
    reason: Secrets do not belong in Git, and SDO cannot know their values.
    each: field
    refuse: >-
      new != null && (resource.kind == "Secret" && path.matches("^(data|stringData)\\.")
                      || type(new) == string && new.contains("[REDACTED"))

  - name: secret-replaced
    reason: A value that came from a Secret may not be replaced by one written in Git.
    each: setting
    refuse: old == "<secret>" && !(new in ["", "<reference>"]) && name.matches(terms.credential)
