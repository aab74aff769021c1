"""The files that an unattended agent reads only when a person says so."""

from fnmatch import fnmatchcase
from pathlib import Path

SECRET_NAMES = (
    ".env", ".env.*", "*.env", ".envrc", ".dev.vars", "*.tfvars", "*.tfstate", "*.tfstate.*",
    "*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.kdbx", "*.token", "*.secret",
    "id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*",
    ".netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd", ".git-credentials", "kubeconfig", ".*_history",
    "credentials", "credentials.json", ".credentials.json", "service-account*.json", "client_secret*.json",
    "secrets", ".secrets", "secrets.json", "secrets.toml", "secrets.yaml", "secrets.yml",
    ".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".git", ".mcp.json", "settings.local.json",
)  # fmt: skip
"""Files and folders that usually hold secrets, at any depth."""


def is_secret(name: str, project: Path) -> bool:
    """Both as it is written and where its links lead."""
    project = project.resolve()
    paths = (project / name, (project / name).resolve())
    parts = {
        part for path in paths for part in (path.relative_to(project) if path.is_relative_to(project) else path).parts
    }
    return any(fnmatchcase(part.lower(), pattern) for part in parts for pattern in SECRET_NAMES)
