"""The paper's models and its own figures. Nothing in this file was measured by us."""

from refute.harness import KnownModel

# Table 1.
QWEN3_32B = KnownModel("Qwen/Qwen3-32B", "9216db5", 64)
QWEN3_235B = KnownModel("Qwen/Qwen3-235B-A22B-Thinking-2507-FP8", "f07f63f", 94)
GPT_OSS = KnownModel("openai/gpt-oss-120b", "b5c939d", 36)
LLAMA_70B = KnownModel("unsloth/Llama-3.3-70B-Instruct", "99cd0d2", 80)
MIXTRAL = KnownModel("mistralai/Mixtral-8x22B-Instruct-v0.1", "cc88a6c", 56)
MISTRAL_LARGE = KnownModel("mistralai/Mistral-Large-Instruct-2411", "ba78820", 88)
GLM_AIR = KnownModel("zai-org/GLM-4.5-Air", "a24ceef", 46)

SIX = (QWEN3_32B, QWEN3_235B, LLAMA_70B, MIXTRAL, MISTRAL_LARGE, GLM_AIR)  # found to have a sphere
SEVEN = (*SIX, GPT_OSS)

# Figure 11: the layer of least median error in the top 8 components, and that error in degrees.
BEST_ANGLE = {
    QWEN3_235B.repo: (88, 12.0),
    MISTRAL_LARGE.repo: (65, 12.7),
    GLM_AIR.repo: (42, 13.4),
    QWEN3_32B.repo: (61, 15.9),
    LLAMA_70B.repo: (64, 17.9),
    MIXTRAL.repo: (51, 21.5),
}

# Figure 8a, from the authors' released scores: the share of point objects placed within 1°.
RECALL = {GLM_AIR: 0.89, QWEN3_235B: 0.89, GPT_OSS: 0.73, QWEN3_32B: 0.54}

# How the authors' file names refer to the models.
BY_FILE_NAME = {
    "qwen32b": QWEN3_32B,
    "qwen235b": QWEN3_235B,
    "gptoss120b": GPT_OSS,
    "llama33_70b": LLAMA_70B,
    "mixtral8x22b": MIXTRAL,
    "mistrallarge123b": MISTRAL_LARGE,
    "glm45air": GLM_AIR,
}

# Their PCA features, with git's hash of each file.
FEATURES_URL = (
    "https://raw.githubusercontent.com/l3erdnik/Decodable-sky/"
    "7f2a0cd85f42b210edd7eccf12507694da601594/PCA128"
)
FEATURE_FILES = {
    "glm45air_pca128.npz": "501f1899f51045f18ecacf4e8aa59b7bb117ab2c",
    "gptoss120b_harmony_pca128.npz": "50efa645bdadda85416dc92258d8fbc5d37d4e3a",
    "gptoss120b_pca128.npz": "1369ab839d8cf25da304824028c6fe0a685001d5",
    "llama33_70b_pca128.npz": "38165c8fb68b7b1d352dcb9c1be0f9dea3f9dded",
    "mistrallarge123b_pca128.npz": "29aa281787f01f51d64581bca10197d606eeb9cc",
    "mixtral8x22b_pca128.npz": "2431a86d54f9f097bf67a8f740ce42a6b1ad0b7f",
    "qwen235b_pca128.npz": "8bfcd7fc3be5c8b36a823bb28c330b2d7152ffcd",
    "qwen32b_pca128.npz": "7c27eedc71334c119ec658cb3370f43171c0d99d",
}

# Appendix E.1 drops the constellations that cross RA = 0 without naming them. One of the
# authors' scripts lists these.
ON_THE_SEAM = (
    "Ursa Minor",
    "Cepheus",
    "Cassiopeia",
    "Andromeda",
    "Pegasus",
    "Pisces",
    "Cetus",
    "Sculptor",
    "Phoenix",
    "Tucana",
    "Octans",
)
