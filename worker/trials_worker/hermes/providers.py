"""The providers that Hermes knows by name and reaches with an API key."""

from typing import Any, NamedTuple

from trials_shared.providers import Api


class KnownProvider(NamedTuple):
    base_url: str
    key_variable: str
    api: Api = Api.CHAT


KNOWN_PROVIDERS = {
    "openrouter": KnownProvider("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "anthropic": KnownProvider("https://api.anthropic.com", "ANTHROPIC_API_KEY", Api.ANTHROPIC),
    "openai-api": KnownProvider("https://api.openai.com/v1", "OPENAI_API_KEY", Api.RESPONSES),
    "xai": KnownProvider("https://api.x.ai/v1", "XAI_API_KEY", Api.RESPONSES),
    "minimax": KnownProvider("https://api.minimax.io/anthropic", "MINIMAX_API_KEY", Api.ANTHROPIC),
    "alibaba": KnownProvider(
        "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", "DASHSCOPE_API_KEY"
    ),
    "deepinfra": KnownProvider("https://api.deepinfra.com/v1/openai", "DEEPINFRA_API_KEY"),
    "deepseek": KnownProvider("https://api.deepseek.com/v1", "DEEPSEEK_API_KEY"),
    "fireworks": KnownProvider("https://api.fireworks.ai/inference/v1", "FIREWORKS_API_KEY"),
    "huggingface": KnownProvider("https://router.huggingface.co/v1", "HF_TOKEN"),
    "kimi-coding": KnownProvider("https://api.moonshot.ai/v1", "KIMI_API_KEY"),
    "novita": KnownProvider("https://api.novita.ai/openai/v1", "NOVITA_API_KEY"),
    "nvidia": KnownProvider("https://integrate.api.nvidia.com/v1", "NVIDIA_API_KEY"),
    "ollama-cloud": KnownProvider("https://ollama.com/v1", "OLLAMA_API_KEY"),
    "zai": KnownProvider("https://api.z.ai/api/paas/v4", "GLM_API_KEY"),
}


def names_fallback(config: dict[str, Any]) -> bool:
    return bool(config.get("fallback_providers") or config.get("fallback_model"))
