"""A cookie that no script reads, and that no other site's request carries."""

from dataclasses import dataclass

from fastapi import Request, Response


@dataclass(frozen=True)
class SecretCookie:
    name: str
    https: bool
    """The hub is published over https, whatever its proxy says."""

    def get(self, request: Request) -> str:
        return request.cookies.get(self._name(request), "")

    def set(self, request: Request, response: Response, value: str) -> None:
        name, secure = self._name(request), self._is_secure(request)
        response.set_cookie(name, value, httponly=True, samesite="strict", secure=secure)

    def delete(self, request: Request, response: Response) -> None:
        name, secure = self._name(request), self._is_secure(request)
        response.delete_cookie(name, httponly=True, samesite="strict", secure=secure)

    def _is_secure(self, request: Request) -> bool:
        return self.https or request.scope["scheme"] == "https"

    def _name(self, request: Request) -> str:
        # With this prefix a browser lets no sibling host plant the cookie.
        name = f"__Host-{self.name}" if self._is_secure(request) else self.name
        # With one name, two hubs on one host would sign each other's users out.
        port = request.headers.get("host", "").rpartition(":")[2]
        return f"{name}-{port}" if port.isascii() and port.isdigit() else name
