"""Made-up secrets in the forms that people use, and texts that only look like them."""

import hashlib

SIGN = "Zq7Xw9Kp"


def made_up(name, generation=1):
    """No two are alike, and each begins with SIGN, so that one search finds any."""
    return SIGN + hashlib.sha256(f"{name}{generation}".encode()).hexdigest()[:10]


# Each is some words of a command, in which VALUE stands for the value.
FORMS = {
    "flag": ["--token", "VALUE"],
    "flag with =": ["--api-key=VALUE"],
    "user and password": ["-u", "bob:VALUE"],
    "header": ["-H", "X-Api-Key: VALUE"],
    "bearer": ["-H", "Authorization: Bearer VALUE"],
    "json": ['{"password":"VALUE"}'],
    "signed URL": ["https://store.invalid/a?sv=2&sig=VALUE&sp=r"],
    "database URL": ["postgres://me:VALUE@db.invalid/x"],
    "java property": ["-Ddb.password=VALUE"],
    "connection string": ["Server=db;Pwd=VALUE;Pooling=1"],
    "variable": ["AWS_SECRET_ACCESS_KEY=VALUE"],
    "camel case": ["--clientSecret", "VALUE"],
    "GitHub token": ["ghp" + "_VALUEabcdefghijklmnopqr"],
    "Hugging Face token": ["hf" + "_VALUEabcdefghijklmnop"],
    "private key": ["-----BEGIN " + "PRIVATE KEY-----\nVALUE\n-----END PRIVATE KEY-----"],
    "shell line": ["-c", "curl --oauth2-token 'VALUE' x | wc"],
    "yaml": ["user: me\npassphrase: VALUE\n"],
    "xml": ["<password>VALUE</password>"],
    "netrc": ["machine a.invalid login me password VALUE"],
    "mysql": ["mysql", "-h", "db", "-pVALUE"],
    "cookie": ["Cookie: session=VALUE"],
    "proxy with no scheme": ["--proxy", "me:VALUE@proxy.invalid:3128"],
}

LOOK_ALIKES = [
    ["sort", "--key=2"],
    ["sort", "--key", "1.2,1.5nr"],
    ["--key=customer_id"],
    ["--sha256", hashlib.sha256(b"input").hexdigest()],
    [f"docker://ubuntu:24.04@sha256:{hashlib.sha256(b'image').hexdigest()}"],
    ["--commit", hashlib.sha1(b"commit").hexdigest()],
    ["--id", "123e4567-e89b-12d3-a456-426614174000"],
    ["--max-tokens", "4096"],
    ["--eos-token", "50256"],
    ["--pad-token=<pad>"],
    ["--tokenizer", "bert-base-uncased"],
    ["TOKENIZERS_PARALLELISM=false"],
    ["--password-file", "/etc/app/password"],
    ["--credentials", "service-account.json"],
    ["--no-password", "database"],
    ["--user", "1000:1000"],
    ["--auth", "kerberos"],
    ["-pass", "2"],
    ["--passes=inline,licm"],
    ["OMP_WAIT_POLICY=passive"],
    ["UCX_IB_PKEY=0x8001"],
    ["--keyspace", "benchmark2024"],
    ["--cipher", "aes256", "--key-size", "4096"],
    ["-c", 'app --token "$MY_TOKEN" --password=$(cat file)'],
    ["ssh://git@host.invalid:22/project.git"],
    ["PWD=/scratch/run1"],
    ["--author", "Lovelace1815"],
    ["APPLICATIONS", "python3", "-u", "solve.py"],
]
